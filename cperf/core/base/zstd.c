#include "base/zstd.h"

#include "base/library.h"

#include <dlfcn.h>

/* The layout of both ZSTD_inBuffer and ZSTD_outBuffer, which libzstd's stable ABI fixes. */
typedef struct {
    const void *bytes;
    size_t size;
    size_t position;
} ZstdBuffer;

struct Zstd {
    void *stream;
    void *(*create_stream)(void);
    size_t (*free_stream)(void *stream);
    size_t (*decompress)(void *stream, ZstdBuffer *output, ZstdBuffer *input);
    unsigned (*is_error)(size_t result);
    const char *(*error_name)(size_t result);
};

static bool start(Task *task, Zstd *zstd)
{
    const Import imports[] = {
        {"ZSTD_createDStream", (void *)&zstd->create_stream},
        {"ZSTD_freeDStream", (void *)&zstd->free_stream},
        {"ZSTD_decompressStream", (void *)&zstd->decompress},
        {"ZSTD_isError", (void *)&zstd->is_error},
        {"ZSTD_getErrorName", (void *)&zstd->error_name},
    };
    if (!library_load("libzstd.so.1", imports, COUNT_OF(imports)))
        return fail(task, CPERF_ERROR_TOOL,
                    "the recording is compressed, and libzstd can't be loaded (%s); install the "
                    "package libzstd1",
                    dlerror());
    zstd->stream = zstd->create_stream();
    return zstd->stream || fail_memory(task);
}

Zstd *zstd_create(Task *task)
{
    Zstd *zstd = allocate(task, 1, sizeof *zstd);
    if (zstd && start(task, zstd))
        return zstd;
    zstd_destroy(zstd);
    return NULL;
}

void zstd_destroy(Zstd *zstd)
{
    if (zstd && zstd->stream)
        zstd->free_stream(zstd->stream);
    free(zstd);
}

bool zstd_decompress(Task *task, Zstd *zstd, Cursor *input, Buffer *output, uint64_t offset)
{
    ZstdBuffer from = {input->at, input->left, 0};
    ZstdBuffer to = {output->items, output->capacity, output->size};
    size_t result = zstd->decompress(zstd->stream, &to, &from);
    if (zstd->is_error(result))
        return fail_at(task, offset, "zstd can't decompress a record (%s)",
                       zstd->error_name(result));
    cursor_take(input, from.position);
    output->size = to.position;
    return true;
}
