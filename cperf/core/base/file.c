#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

void close_descriptor(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) != 0)
        return -1;
    int fd = -1;
    if (S_ISREG(status->st_mode)) {
        fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
            return fd;
    }
    close_descriptor(&fd);
    errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
    return -1;
}

bool same_file(const struct stat *before, const struct stat *after)
{
    return before->st_dev == after->st_dev && before->st_ino == after->st_ino &&
           before->st_size == after->st_size && before->st_mtim.tv_sec == after->st_mtim.tv_sec &&
           before->st_mtim.tv_nsec == after->st_mtim.tv_nsec;
}

bool has_changed_since(const char *path, const struct stat *before)
{
    struct stat now;
    return stat(path, &now) != 0 || !same_file(before, &now);
}

bool mapping_create(Task *task, Mapping *mapping, int fd, uint64_t size, const char *path)
{
    *mapping = (Mapping){0};
    if (size == 0)
        return true;
    errno = EFBIG;
    void *bytes =
        size == (size_t)size ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    if (bytes == MAP_FAILED)
        return fail_system(task, "cannot map the file", path);
    *mapping = (Mapping){bytes, (size_t)size};
    return true;
}

void mapping_destroy(Mapping *mapping)
{
    if (mapping->size)
        munmap((void *)mapping->bytes, mapping->size);
    *mapping = (Mapping){0};
}

void fetch_pages(const uint8_t *bytes, size_t size)
{
    enum { POPULATE_READ = 22 }; /* since Linux 5.14, which older headers lack */
    advise(bytes, size, POPULATE_READ);
}

void release_pages(const uint8_t *bytes, size_t size)
{
    advise(bytes, size, MADV_DONTNEED);
}

bool write_whole(Task *task, int fd, const void *bytes, size_t size, const char *what)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return fail_system(task, what, NULL);
        done += (size_t)MAX(written, 0);
    }
    return true;
}

bool memory_file(Task *task, int *fd, const void *bytes, size_t size)
{
    const char *what = "cannot make a file in memory";
    AUTO_CLOSE int lowest = memfd_create("cperf", MFD_CLOEXEC);
    *fd = lowest < 0 ? -1 : fcntl(lowest, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (*fd < 0)
        return fail_system(task, what, NULL);
    TRY(write_whole(task, *fd, bytes, size, what));
    return lseek(*fd, 0, SEEK_SET) == 0 || fail_system(task, what, NULL);
}
