/* Sorting and searching arrays whose items start with a uint64_t key. */
#pragma once

#include "base/memory.h"

/* Stable, and linear in `count`. */
bool sort_by_key(Task *task, void *items, size_t count, size_t item_size);

/* How many of the sorted items have a key of at most `key`. */
static inline size_t count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define vec_sort(task, vec) sort_by_key(task, (vec)->items, (vec)->size, sizeof(*(vec)->items))
#define vec_count_up_to(vec, key) count_up_to((vec)->items, (vec)->size, sizeof(*(vec)->items), key)
