#include "base/text.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

void text_destroy(Text *text)
{
    free(text->items);
    *text = (Text){0};
}

bool text_copy(Task *task, Text *text, const void *bytes, size_t size)
{
    text_destroy(text);
    TRY(text->items = allocate(task, size + 1, 1));
    text->size = size;
    if (size)
        memcpy(text->items, bytes, size);
    return true;
}

bool text_read(Task *task, Text *text, int fd, size_t likely_size, const char *path)
{
    enum { SPARE = 4096, CHUNK = 1 << 20 };
    text_destroy(text);
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_system(task, NULL, path);
    /* Files under /proc claim to be empty, so the size is only a first guess. */
    AUTO_FREE Buffer contents = {0};
    size_t guess = status.st_size ? (size_t)status.st_size : likely_size;
    TRY(vec_reserve(task, &contents, guess + SPARE));
    for (ssize_t got = -1; got != 0; contents.size += (size_t)MAX(got, 0)) {
        TRY(task_poll(task) && vec_reserve(task, &contents, contents.size + SPARE));
        got = pread(fd, contents.items + contents.size,
                    MIN(contents.capacity - contents.size, CHUNK), (off_t)contents.size);
        if (got < 0 && errno != EINTR)
            return fail_system(task, NULL, path);
    }
    contents.items[contents.size] = '\0';
    *text = (Text){contents.items, contents.size};
    contents.items = NULL;
    return true;
}

Lines lines_of(Text *text)
{
    const char *byte_order_mark = "\xef\xbb\xbf";
    size_t skipped = starts_with(text->items, byte_order_mark) ? strlen(byte_order_mark) : 0;
    return (Lines){text->items + skipped, .end = text->items + text->size};
}
