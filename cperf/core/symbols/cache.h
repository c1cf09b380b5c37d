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

/* A new reference, or NULL. Both calls are safe from any thread. */
SymbolTable *cache_find(cperf_cache *cache, const CacheKey *key);
void cache_add(cperf_cache *cache, const CacheKey *key, SymbolTable *table);
