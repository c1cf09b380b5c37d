/* A hash index of an array's rows, for counting what is too varied to stay in the cache.
 *
 * A slot has 8 bytes, where a Table's has a whole row, and half of all slots are empty. A row can
 * be fetched ahead in two steps, first its slot and then itself. */
#pragma once

#include "base/memory.h"

#define NO_ROW UINT32_MAX

/* All zeros is an empty one. */
typedef struct {
    struct {
        uint32_t hash;
        uint32_t row_plus_one;
    } *slots;
    size_t mask; /* of a position */
    size_t size;
} RowIndex;

/* Makes room for so many more rows. The calls below need this first. */
bool row_index_reserve(Task *task, RowIndex *index, size_t more);

HOT_INLINE void row_index_prefetch(const RowIndex *index, uint32_t hash)
{
    __builtin_prefetch(&index->slots[hash & index->mask]);
}

/* The next row with this hash, or NO_ROW. `*step` starts at 0. */
HOT_INLINE uint32_t row_index_next(const RowIndex *index, uint32_t hash, size_t *step)
{
    for (;; ++*step) {
        size_t position = (hash + *step) & index->mask;
        if (!index->slots[position].row_plus_one)
            return NO_ROW;
        if (index->slots[position].hash == hash) {
            ++*step;
            return index->slots[position].row_plus_one - 1;
        }
    }
}

/* Adds the array's next row, at the step at which row_index_next found none. Returns the row. */
HOT_INLINE uint32_t row_index_add(RowIndex *index, uint32_t hash, size_t step)
{
    size_t position = (hash + step) & index->mask;
    index->slots[position].hash = hash;
    index->slots[position].row_plus_one = (uint32_t)++index->size;
    return (uint32_t)(index->size - 1);
}
