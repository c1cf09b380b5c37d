#include "base/spool.h"

#include <unistd.h>

enum { SPILL_SIZE = 8 << 20 };

Spool spool_create(const char *folder)
{
    return (Spool){.folder = folder, .fd = -1};
}

void spool_destroy(Spool *spool)
{
    free(spool->pending.items);
    close_descriptor(&spool->fd);
    mapping_destroy(&spool->mapping);
    *spool = spool_create(spool->folder);
}

static bool spill(Task *task, Spool *spool)
{
    if (spool->fd < 0) {
        char path[PATH_MAX];
        spool->fd = open_temporary(spool->folder, path);
        if (spool->fd < 0)
            return fail_system(task, TEMPORARY_FILE_FAILURE, spool->folder);
        unlink(path);
    }
    TRY(write_whole(task, spool->fd, spool->pending.items, spool->pending.size,
                    TEMPORARY_FILE_FAILURE));
    spool->written += spool->pending.size;
    spool->pending.size = 0;
    return true;
}

bool spool_append(Task *task, Spool *spool, const void *bytes, size_t size)
{
    if (spool->pending.size + size > SPILL_SIZE)
        TRY(spill(task, spool));
    return buffer_append(task, &spool->pending, bytes, size);
}

bool spool_finish(Task *task, Spool *spool, Cursor *contents)
{
    if (spool->fd < 0) {
        *contents = (Cursor){.at = (uint8_t *)spool->pending.items, .left = spool->pending.size};
        return true;
    }
    TRY(spill(task, spool));
    TRY(mapping_create(task, &spool->mapping, spool->fd, spool->written, spool->folder));
    *contents = (Cursor){.at = spool->mapping.bytes, .left = spool->mapping.size};
    return true;
}
