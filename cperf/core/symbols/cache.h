/* The symbol tables that were used last, for profiles to share. */
#pragma once

#include "base/build_id.h"
#include "symbols/symbol_table.h"

#include <sys/stat.h>

/* A table depends on up to two files: a binary and its debug file. A reproducible build, copied
 * over the last with its fixed time, can differ from it only in its id. */
typedef struct {
    struct stat files[2];
    BuildId id;
} CacheKey;

struct SharedRuns *cache_shared_runs(cperf_cache *cache);

typedef bool ReadTable(Task *task, const void *context, SymbolTable **table);

/* Gives a new reference to a table, calling `read` for it if need be. That may leave it NULL.
 * While one thread reads a table, others that want it wait. The cache may be NULL. */
bool cache_get(Task *task, cperf_cache *cache, const CacheKey *key, ReadTable *read,
               const void *context, SymbolTable **table);
