/* Counters, and sums of them by event. */
#pragma once

#include "base/table.h"

/* The entry of a table that counts samples. Its key says of what. */
typedef struct {
    Key key;
    uint64_t samples;
    uint64_t period;
} Counter;

/* Counts of one event for the thing that `id` and `group` identify. */
static inline Key counter_key(uint64_t id, uint32_t group, uint32_t event)
{
    return key_of(id, (uint64_t)group << 32 | event);
}

static inline uint32_t counter_group(const Counter *counter)
{
    return (uint32_t)(key_tag(counter->key) >> 32);
}

static inline cperf_count counter_count(const Counter *counter)
{
    return (cperf_count){(uint32_t)key_tag(counter->key), 0, counter->samples, counter->period};
}

static inline bool counter_add(Task *task, Table *counters, Key key, uint64_t samples,
                               uint64_t period)
{
    Counter *counter = table_insert(task, counters, key);
    TRY(counter);
    counter->samples += samples;
    counter->period += period;
    return true;
}

typedef VEC(Counter) Counters;

typedef struct {
    const Counter *items;
    size_t size;
} CounterRange;

bool counters_merge(Task *task, Table *into, const Table *from);
/* Lists a table's counters by group, and within a group by id. */
bool counters_list(Task *task, const Table *table, Counters *list);

typedef VEC(cperf_count) Sum;

bool sum_add(Task *task, Sum *sum, cperf_count count);
bool sum_add_counters(Task *task, Sum *sum, CounterRange counters);

static inline cperf_counts sum_counts(const Sum *sum)
{
    return (cperf_counts){sum->items, sum->size};
}

/* Moves the sum into an arena, and leaves it empty for the next. */
bool sum_take(Task *task, Sum *sum, Arena *arena, cperf_counts *counts);

/* Appends a sum to a table of counts, as those of one row. */
bool counts_append(Task *task, cperf_count_table *table, size_t row, cperf_counts counts);

/* The highest share that the counts have of any event's period, from 0 to 1. */
double counts_share(cperf_counts counts, cperf_counts totals);

/* Sorts items that have a cperf_counts at an offset. Each event is weighed by how many samples it
 * has, so that one that is almost empty doesn't decide. Ties keep their order. */
bool sort_hottest_first(Task *task, void *items, size_t count, size_t item_size, size_t counts_at,
                        cperf_counts totals);

#define vec_sort_hottest_first(task, vec, member, totals)                                          \
    sort_hottest_first(task, (vec)->items, (vec)->size, sizeof(*(vec)->items),                     \
                       offsetof(__typeof__(*(vec)->items), member), totals)
