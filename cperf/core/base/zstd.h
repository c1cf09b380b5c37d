/* Streaming zstd decompression, through the libzstd that the machine has at run time. */
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

typedef struct Zstd Zstd;

Zstd *zstd_create(Task *task);
void zstd_destroy(Zstd *zstd);

/* Moves through `input`, appending to `output` up to its capacity. If that fills, there may be
 * more to come even with no input left. `offset` is for messages. */
bool zstd_decompress(Task *task, Zstd *zstd, Cursor *input, Buffer *output, uint64_t offset);
