/* Bytes that are written once and then read back: in memory while few, else in a temporary file. */
#pragma once

#include "base/file.h"

typedef struct {
    const char *folder;
    Buffer pending;
    int fd;
    uint64_t written;
    Mapping mapping; /* after spool_finish, if it has spilled */
} Spool;

Spool spool_create(const char *folder);
void spool_destroy(Spool *spool);

bool spool_append(Task *task, Spool *spool, const void *bytes, size_t size);
/* Gives all that was appended, which stays until the spool is destroyed. */
bool spool_finish(Task *task, Spool *spool, Cursor *contents);
