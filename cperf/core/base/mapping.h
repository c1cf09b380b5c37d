/* Files that are mapped into memory, and noticing when one changes under its reader.
 *
 * Another program can truncate or overwrite a mapped file at any time. Its bytes then turn into
 * zeros or into the new contents, and the work goes on with them. So a reader must not rely on
 * reading the same value twice, and every call into the core ends with mappings_check.
 *
 * A mapping belongs to the Control of the task that made it, which must outlive it. */
#pragma once

#include "base/task.h"

/* All zeros is an empty one. It may be moved. A page of zeros follows its last page, so a search
 * for a string's end stops even if the file has lost its NULs. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    struct MappedFile *file;
} Mapping;

/* The caller may close `fd` afterwards. `path` is what messages call the file. */
bool mapping_create(Task *task, Mapping *mapping, int fd, uint64_t size, const char *path);
/* If the file has changed, this call's mappings_check will still fail. */
void mapping_destroy(Mapping *mapping);

/* Returns `succeeded`, unless a file that this call had mapped at any time has changed. That is
 * then the task's error, in place of any other that the wrong bytes caused. Renaming, deleting or
 * appending to a file is no change. */
bool mappings_check(Task *task, bool succeeded);

/* For the handler of SIGBUS. False if no mapping has the address. */
bool mapping_replace_with_zeros(const void *address);

/* Lets go of the pages under some bytes of a mapping. They are read again if needed. */
void release_pages(const uint8_t *bytes, size_t size);
