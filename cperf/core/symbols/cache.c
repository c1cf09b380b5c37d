#include "symbols/cache.h"

#include "tools/shared_runs.h"

#include <poll.h>

enum { CACHE_SIZE = 128 };

typedef struct {
    CacheKey key;
    SymbolTable *table; /* NULL while it is being read */
    uint64_t last_use;  /* 0 if the entry is free */
} Entry;

struct cperf_cache {
    pthread_mutex_t lock;
    SharedRuns shared_runs;
    uint64_t uses;
    Entry entries[CACHE_SIZE];
};

cperf_cache *cperf_cache_create(cperf_error *error)
{
    cperf_cache *cache = allocate(&(Task){.error = error}, 1, sizeof *cache);
    if (cache) {
        pthread_mutex_init(&cache->lock, NULL);
        shared_runs_init(&cache->shared_runs);
    }
    return cache;
}

void cperf_cache_destroy(cperf_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < CACHE_SIZE; i++)
        symbol_table_release(&cache->entries[i].table);
    pthread_mutex_destroy(&cache->lock);
    shared_runs_destroy(&cache->shared_runs);
    free(cache);
}

SharedRuns *cache_shared_runs(cperf_cache *cache)
{
    return &cache->shared_runs;
}

static bool is_for(const Entry *entry, const CacheKey *key)
{
    return entry->last_use && same_file(&entry->key.files[0], &key->files[0]) &&
           same_file(&entry->key.files[1], &key->files[1]) &&
           (!key->id.size || build_id_matches(&entry->key.id, &key->id));
}

/* The key's entry, which this thread must fill if *table stays NULL. NULL means ask again. */
static Entry *find_or_claim(cperf_cache *cache, const CacheKey *key, SymbolTable **table)
{
    Entry *oldest = NULL;
    for (Entry *entry = cache->entries; entry < cache->entries + CACHE_SIZE; entry++) {
        if (is_for(entry, key)) {
            entry->last_use = ++cache->uses;
            *table = entry->table ? symbol_table_share(entry->table) : NULL;
            return entry->table ? entry : NULL;
        }
        bool is_claimed = entry->last_use && !entry->table;
        if (!is_claimed && (!oldest || entry->last_use < oldest->last_use))
            oldest = entry;
    }
    if (oldest) {
        symbol_table_release(&oldest->table);
        *oldest = (Entry){*key, .last_use = ++cache->uses};
    }
    return oldest;
}

bool cache_get(Task *task, cperf_cache *cache, const CacheKey *key, ReadTable *read,
               const void *context, SymbolTable **table)
{
    if (!cache)
        return read(task, context, table);
    Entry *entry;
    for (;;) {
        pthread_mutex_lock(&cache->lock);
        entry = find_or_claim(cache, key, table);
        pthread_mutex_unlock(&cache->lock);
        if (entry)
            break;
        TRY(task_poll(task));
        poll(NULL, 0, 1);
    }
    if (*table)
        return true;
    bool sound = read(task, context, table);
    pthread_mutex_lock(&cache->lock);
    entry->table = sound && *table ? symbol_table_share(*table) : NULL;
    entry->last_use = entry->table ? entry->last_use : 0;
    pthread_mutex_unlock(&cache->lock);
    return sound;
}
