/* Sorting and searching arrays whose items start with a uint64_t key. */
#pragma once

#include "base/memory.h"

/* Stable, and linear in `count`. */
bool sort_by_key(Task *task, void *items, size_t count, size_t item_size);

static inline uint64_t key_at(const void *items, size_t index, size_t item_size)
{
    uint64_t key;
    memcpy(&key, (const char *)items + index * item_size, sizeof key);
    return key;
}

/* How many of the sorted items have a key of at most `key`. */
static inline size_t count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
    if (count == 0)
        return 0;
    /* It is written so that no branch depends on the keys: half of those would be mispredicted. */
    size_t low = 0;
    for (size_t half; (half = count / 2); count -= half)
        low += key_at(items, low + half, item_size) <= key ? half : 0;
    return low + (key_at(items, low, item_size) <= key);
}

#define vec_sort(task, vec) sort_by_key(task, (vec)->items, (vec)->size, sizeof(*(vec)->items))
#define vec_count_up_to(vec, key) count_up_to((vec)->items, (vec)->size, sizeof(*(vec)->items), key)
