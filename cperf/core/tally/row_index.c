#include "tally/row_index.h"

enum { MAX_ROWS = 1 << 30 };

bool row_index_reserve(Task *task, RowIndex *index, size_t more)
{
    if (index->size + more > MAX_ROWS)
        return fail_memory(task);
    size_t mask = index->mask;
    while (mask / 2 <= index->size + more)
        mask = 2 * mask + 1;
    if (mask == index->mask)
        return true;
    RowIndex grown = {allocate(task, mask + 1, sizeof *index->slots), mask, index->size};
    TRY(grown.slots);
    for (size_t old = 0; index->slots && old <= index->mask; old++) {
        size_t position = index->slots[old].hash & mask;
        if (!index->slots[old].row_plus_one)
            continue;
        while (grown.slots[position].row_plus_one)
            position = (position + 1) & mask;
        grown.slots[position] = index->slots[old];
    }
    free(index->slots);
    *index = grown;
    return true;
}
