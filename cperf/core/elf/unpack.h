/* Unpacking a whole file that xz, zstd or gzip made: a kernel module, or .gnu_debugdata. */
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

enum { MAX_UNPACKED_MIB = 512 };

bool is_packed(Cursor file);

/* Appends the contents to `output`, which the caller frees even after a failure. Damage, a missing
 * library and contents of over `limit_mib` are each a CPERF_ERROR_FORMAT, whose message continues a
 * sentence that starts with the file's name. */
bool unpack(Task *task, Cursor file, unsigned limit_mib, Buffer *output);
