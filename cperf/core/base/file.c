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

int open_temporary(const char *folder, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/cperf-XXXXXX", folder);
    return mkostemp(path, O_CLOEXEC);
}

bool memory_file(Task *task, int *fd, const void *bytes, size_t size)
{
    const char *what = "cannot make a file in memory";
    *fd = memfd_create("cperf", MFD_CLOEXEC);
    if (*fd >= 0 && *fd <= STDERR_FILENO) {
        AUTO_CLOSE int standard = *fd;
        *fd = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    if (*fd < 0)
        return fail_system(task, what, NULL);
    if (size == 0)
        return true;
    TRY(write_whole(task, *fd, bytes, size, what));
    return lseek(*fd, 0, SEEK_SET) == 0 || fail_system(task, what, NULL);
}
