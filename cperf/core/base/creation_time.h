/* When a file was made, which stat doesn't tell. */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

/* Zero if the file system, or the C library, can't say. */
static inline struct timespec creation_time(int fd)
{
#ifdef STATX_BTIME
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 && status.stx_mask & STATX_BTIME)
        return (struct timespec){(time_t)status.stx_btime.tv_sec, (long)status.stx_btime.tv_nsec};
#endif
    (void)fd;
    return (struct timespec){0};
}
