/* Descriptors, mapped files and files in memory. Every descriptor is closed on exec. */
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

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

/* All zeros is an empty one. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
} Mapping;

bool mapping_create(Task *task, Mapping *mapping, int fd, uint64_t size, const char *path);
void mapping_destroy(Mapping *mapping);

/* Maps the pages under some bytes of a mapping at once, which is quicker than a fault for each. */
void fetch_pages(const uint8_t *bytes, size_t size);
/* Lets go of the pages under some bytes of a mapping. They are read again if needed. */
void release_pages(const uint8_t *bytes, size_t size);

bool write_whole(Task *task, int fd, const void *bytes, size_t size, const char *what);

/* Makes a file in memory with these contents. Its descriptor is none of the standard three. */
bool memory_file(Task *task, int *fd, const void *bytes, size_t size);
