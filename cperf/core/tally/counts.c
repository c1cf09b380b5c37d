#include "tally/counts.h"

#include "base/sort.h"

bool counters_merge(Task *task, Table *into, const Table *from)
{
    /* Entries come in the order of their hashes, which would pile up in a smaller table. */
    TRY(table_reserve(task, into, from->capacity / 2));
    FOR_EACH_ENTRY (Counter, counter, from)
        TRY(counter_add(task, into, counter->key, counter->samples, counter->period));
    return true;
}

bool counters_list(Task *task, const Table *table, Counters *list)
{
    AUTO_FREE Counters unsorted = {0};
    uint32_t last_group = 0;
    FOR_EACH_ENTRY (Counter, counter, table) {
        TRY(vec_reserve(task, &unsorted, table->size) && vec_push(task, &unsorted, *counter));
        last_group = MAX(last_group, counter_group(counter));
    }
    TRY(vec_reserve(task, list, unsorted.size));
    AUTO_FREE size_t *starts = allocate(task, (size_t)last_group + 2, sizeof *starts);
    TRY(starts);
    FOR_EACH (counter, unsorted)
        starts[counter_group(counter) + 1]++;
    for (size_t group = 1; group <= last_group; group++)
        starts[group] += starts[group - 1];
    FOR_EACH (counter, unsorted)
        list->items[starts[counter_group(counter)]++] = *counter;
    list->size = unsorted.size;
    /* Within a group, ids differ in few bits, which makes for a quick sort. */
    for (size_t group = 0, start = 0; group <= last_group; start = starts[group++])
        if (starts[group] > start)
            TRY(sort_by_key(task, &list->items[start], starts[group] - start, sizeof(Counter)));
    return true;
}

/* Where an event's count is, or would go. */
static size_t place_of(cperf_counts counts, uint32_t event)
{
    size_t low = 0;
    for (size_t high = counts.size; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (counts.items[middle].event < event)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool sum_add(Task *task, Sum *sum, cperf_count count)
{
    if (count.samples == 0)
        return true;
    size_t place = place_of(sum_counts(sum), count.event);
    if (place < sum->size && sum->items[place].event == count.event) {
        sum->items[place].samples += count.samples;
        sum->items[place].period += count.period;
        return true;
    }
    TRY(vec_push(task, sum, count));
    memmove(&sum->items[place + 1], &sum->items[place], (sum->size - 1 - place) * sizeof count);
    sum->items[place] = count;
    return true;
}

bool sum_add_counters(Task *task, Sum *sum, CounterRange counters)
{
    FOR_EACH (counter, counters)
        TRY(sum_add(task, sum, counter_count(counter)));
    return true;
}

bool sum_take(Task *task, Sum *sum, Arena *arena, cperf_counts *counts)
{
    *counts = (cperf_counts){0};
    if (sum->size == 0)
        return true;
    TRY(counts->items = arena_copy(task, arena, sum->items, sum->size * sizeof *sum->items));
    counts->size = sum->size;
    sum->size = 0;
    return true;
}

bool counts_append(Task *task, cperf_count_table *table, size_t row, cperf_counts counts)
{
    FOR_EACH (count, counts)
        TRY(vec_push(task, table,
                     (cperf_count){count->event, (uint32_t)row, count->samples, count->period}));
    return true;
}

static double share_of(const cperf_count *count, const cperf_count *total)
{
    return total->period ? (double)count->period / (double)total->period : 0;
}

double counts_share(cperf_counts counts, cperf_counts totals)
{
    double highest = 0;
    FOR_EACH (count, counts) {
        double share = share_of(count, &totals.items[place_of(totals, count->event)]);
        highest = MAX(highest, share);
    }
    return highest;
}

static uint64_t rank_of(cperf_counts counts, cperf_counts totals)
{
    double weight = counts.size ? __DBL_MIN__ : 0;
    FOR_EACH (count, counts) {
        const cperf_count *total = &totals.items[place_of(totals, count->event)];
        weight += share_of(count, total) * (double)total->samples;
    }
    uint64_t bits; /* Doubles that aren't negative order as their bits do. */
    memcpy(&bits, &weight, sizeof bits);
    return ~bits;
}

bool sort_hottest_first(Task *task, void *items, size_t count, size_t item_size, size_t counts_at,
                        cperf_counts totals)
{
    typedef struct {
        uint64_t rank;
        uint64_t index;
    } Ranked;
    AUTO_FREE Ranked *order = allocate(task, count, sizeof *order);
    AUTO_FREE Buffer copy = {0};
    TRY(order && buffer_append(task, &copy, items, count * item_size));
    for (size_t i = 0; i < count; i++)
        order[i] = (Ranked){
            rank_of(*(cperf_counts *)((char *)items + i * item_size + counts_at), totals), i};
    TRY(sort_by_key(task, order, count, sizeof *order));
    for (size_t i = 0; i < count; i++)
        memcpy((char *)items + i * item_size, copy.items + order[i].index * item_size, item_size);
    return true;
}
