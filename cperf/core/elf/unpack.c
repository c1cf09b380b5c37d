#include "elf/unpack.h"

#include "base/library.h"
#include "base/zstd.h"

#include <limits.h>

/* The layouts of lzma_stream and z_stream, which those libraries' stable ABIs fix. */
typedef struct {
    const uint8_t *input;
    size_t input_left;
    uint64_t input_total;
    char *output;
    size_t output_left;
    uint64_t rest[12];
} XzStream;

typedef struct {
    const uint8_t *input;
    unsigned input_left;
    unsigned long input_total;
    char *output;
    unsigned output_left;
    unsigned long output_total;
    void *pointers[5];
    int data_type;
    unsigned long rest[2];
} GzipStream;

/* Both libraries use these codes. */
enum { STREAM_GOES_ON = 0, STREAM_ENDED = 1 };

/* One step fills no more than this, so that a stop is prompt. */
enum { STEP_SIZE = 1 << 20 };

/* Makes room for the next step, and sets *room to its size. */
static bool make_room(Task *task, Buffer *output, unsigned limit_mib, size_t *room)
{
    if (output->size > (size_t)limit_mib << 20)
        return fail_at(task, 0, "unpacks to more than the limit of %u MiB", limit_mib);
    *room = MIN(MAX(output->size, 4096), STEP_SIZE);
    return vec_reserve(task, output, output->size + *room) && task_poll(task);
}

static bool fail_damaged(Task *task)
{
    return fail_at(task, 0, "is damaged or cut short, and can't be unpacked");
}

static bool fail_to_load(Task *task, const char *package)
{
    return fail_at(task, 0, "is compressed, and unpacking it takes the package %s", package);
}

static bool unpack_xz(Task *task, Cursor file, unsigned limit_mib, Buffer *output)
{
    enum { FINISH = 3 };
    int (*start)(XzStream *, uint64_t memory_limit, uint32_t flags);
    int (*step)(XzStream *, int action);
    void (*end)(XzStream *);
    const Import imports[] = {{"lzma_stream_decoder", (void *)&start},
                              {"lzma_code", (void *)&step},
                              {"lzma_end", (void *)&end}};
    if (!library_load("liblzma.so.5", imports, COUNT_OF(imports)))
        return fail_to_load(task, "liblzma5");
    XzStream stream = {file.at, .input_left = file.left};
    int status = start(&stream, (uint64_t)MAX_UNPACKED_MIB << 20, 0);
    for (size_t room; status == STREAM_GOES_ON && make_room(task, output, limit_mib, &room);) {
        stream.output = output->items + output->size;
        stream.output_left = room;
        status = step(&stream, FINISH);
        output->size += room - stream.output_left;
    }
    end(&stream);
    return status != STREAM_GOES_ON && (status == STREAM_ENDED || fail_damaged(task));
}

static bool unpack_gzip(Task *task, Cursor file, unsigned limit_mib, Buffer *output)
{
    enum { GZIP_WITH_ANY_WINDOW = 16 + 15 };
    int (*start)(GzipStream *, int format, const char *version, int stream_size);
    int (*step)(GzipStream *, int flush);
    int (*end)(GzipStream *);
    const Import imports[] = {{"inflateInit2_", (void *)&start},
                              {"inflate", (void *)&step},
                              {"inflateEnd", (void *)&end}};
    if (!library_load("libz.so.1", imports, COUNT_OF(imports)))
        return fail_to_load(task, "zlib1g");
    GzipStream stream = {file.at, .input_left = (unsigned)MIN(file.left, UINT_MAX)};
    int status = start(&stream, GZIP_WITH_ANY_WINDOW, "1", sizeof stream);
    for (size_t room; status == STREAM_GOES_ON && make_room(task, output, limit_mib, &room);) {
        stream.output = output->items + output->size;
        stream.output_left = (unsigned)room;
        status = step(&stream, 0);
        output->size += room - stream.output_left;
    }
    end(&stream);
    return status != STREAM_GOES_ON && (status == STREAM_ENDED || fail_damaged(task));
}

static void release_zstd(Zstd **zstd)
{
    zstd_destroy(*zstd);
}

/* A stream that is cut short gives a file that is, which its parser then finds. */
static bool unpack_zstd(Task *task, Cursor file, unsigned limit_mib, Buffer *output)
{
    CLEANUP(release_zstd) Zstd *zstd = zstd_create(task);
    if (!zstd)
        return task->error->kind == CPERF_ERROR_TOOL && fail_to_load(task, "libzstd1");
    for (bool is_full = true; file.left || is_full;) {
        size_t room;
        TRY(make_room(task, output, limit_mib, &room));
        Buffer window = {output->items + output->size, .capacity = room};
        if (!zstd_decompress(task, zstd, &file, &window, 0))
            return fail_damaged(task);
        output->size += window.size;
        is_full = window.size == room;
    }
    return true;
}

typedef struct {
    const char *magic;
    bool (*unpack)(Task *task, Cursor file, unsigned limit_mib, Buffer *output);
} Format;

static const Format *format_of(Cursor file)
{
    static const Format FORMATS[] = {
        {"\3757zXZ", unpack_xz}, {"\x28\xb5\x2f\xfd", unpack_zstd}, {"\x1f\x8b", unpack_gzip}};
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (cursor_starts_with(file, FORMATS[i].magic))
            return &FORMATS[i];
    return NULL;
}

bool is_packed(Cursor file)
{
    return format_of(file);
}

bool unpack(Task *task, Cursor file, unsigned limit_mib, Buffer *output)
{
    const Format *format = format_of(file);
    return format ? format->unpack(task, file, limit_mib, output) : fail_damaged(task);
}
