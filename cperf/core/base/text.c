#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void text_destroy(Text *text)
{
    if (text->is_mapped)
        munmap(text->items, text->size + 1);
    else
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

bool text_read(Task *task, Text *text, int fd, const char *path)
{
    enum { SPARE = 4096, CHUNK = 1 << 20 };
    text_destroy(text);
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_system(task, NULL, path);
    /* Files under /proc claim to be empty, so the size is only a first guess. */
    AUTO_FREE Buffer contents = {0};
    TRY(vec_reserve(task, &contents, (size_t)status.st_size + SPARE));
    for (ssize_t got = -1; got != 0; contents.size += (size_t)MAX(got, 0)) {
        TRY(task_poll(task) && vec_reserve(task, &contents, contents.size + SPARE));
        got = pread(fd, contents.items + contents.size,
                    MIN(contents.capacity - contents.size, CHUNK), (off_t)contents.size);
        if (got < 0 && errno != EINTR)
            return fail_system(task, NULL, path);
    }
    contents.items[contents.size] = '\0';
    *text = (Text){contents.items, .size = contents.size};
    contents.items = NULL;
    return true;
}

bool text_take(Task *task, Text *text, int fd)
{
    enum { WORTH_MAPPING = 128 << 10 };
    off_t size = lseek(fd, 0, SEEK_END);
    if (size < WORTH_MAPPING)
        return text_read(task, text, fd, NULL);
    text_destroy(text);
    /* The seal keeps a child that the tool left running from taking pages away. */
    void *pages = ftruncate(fd, size + 1) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0
                      ? mmap(NULL, (size_t)size + 1, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_POPULATE, fd, 0)
                      : MAP_FAILED;
    if (pages == MAP_FAILED)
        return fail_system(task, "cannot map a tool's output", NULL);
    *text = (Text){pages, (size_t)size, .is_mapped = true};
    return true;
}

Lines lines_of(Text *text)
{
    const char *byte_order_mark = "\xef\xbb\xbf";
    size_t skipped = starts_with(text->items, byte_order_mark) ? strlen(byte_order_mark) : 0;
    return (Lines){text->items + skipped, .end = text->items + text->size};
}
