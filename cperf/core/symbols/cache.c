#include "symbols/cache.h"

#include "base/file.h"

enum { CACHE_SIZE = 128 };

typedef struct {
    CacheKey key;
    SymbolTable *table;
    uint64_t last_use;
} Entry;

struct cperf_cache {
    pthread_mutex_t lock;
    uint64_t uses;
    Entry entries[CACHE_SIZE];
};

cperf_cache *cperf_cache_create(cperf_error *error)
{
    cperf_cache *cache = allocate(&(Task){.error = error}, 1, sizeof *cache);
    if (cache)
        pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void cperf_cache_destroy(cperf_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < CACHE_SIZE; i++)
        symbol_table_release(&cache->entries[i].table);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

SymbolTable *cache_find(cperf_cache *cache, const CacheKey *key)
{
    SymbolTable *table = NULL;
    pthread_mutex_lock(&cache->lock);
    for (Entry *entry = cache->entries; !table && entry < cache->entries + CACHE_SIZE; entry++) {
        if (entry->table && same_file(&entry->key.files[0], &key->files[0]) &&
            same_file(&entry->key.files[1], &key->files[1]) &&
            (!key->id.size || build_id_matches(&entry->key.id, &key->id))) {
            entry->last_use = ++cache->uses;
            table = symbol_table_share(entry->table);
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return table;
}

void cache_add(cperf_cache *cache, const CacheKey *key, SymbolTable *table)
{
    pthread_mutex_lock(&cache->lock);
    Entry *oldest = cache->entries;
    for (Entry *entry = cache->entries; entry < cache->entries + CACHE_SIZE; entry++)
        oldest = entry->last_use < oldest->last_use ? entry : oldest;
    symbol_table_release(&oldest->table);
    *oldest = (Entry){*key, symbol_table_share(table), ++cache->uses};
    pthread_mutex_unlock(&cache->lock);
}
