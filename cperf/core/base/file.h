/* Descriptors, and files in memory. Every descriptor is closed on exec. */
#pragma once

#include "base/cursor.h"
#include "base/mapping.h"
#include "base/memory.h"

#include <limits.h>
#include <sys/stat.h>

#define AUTO_CLOSE CLEANUP(close_descriptor)

/* Closes *fd unless it is negative, and sets it to -1. */
void close_descriptor(int *fd);

/* Opens a regular file for reading, and never anything else: opening a device can have effects.
 * Returns -1 with errno set, to EINVAL for other kinds of file. */
int open_regular(const char *path, struct stat *status);

/* Whether two looks at a path saw the same file with the same contents. */
bool same_file(const struct stat *before, const struct stat *after);

/* Whether a path no longer leads to the file that was seen there. */
bool has_changed_since(const char *path, const struct stat *before);

bool write_whole(Task *task, int fd, const void *bytes, size_t size, const char *what);

#define TEMPORARY_FILE_FAILURE "cannot write a temporary file (TMPDIR chooses its folder)"

/* Makes a new file in a folder, and gives its path. Returns -1 with errno set. */
int open_temporary(const char *folder, char path[PATH_MAX]);

/* Makes a file in memory with these contents. Its descriptor is none of the standard three. */
bool memory_file(Task *task, int *fd, const void *bytes, size_t size);
