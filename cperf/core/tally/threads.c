#include "tally/threads.h"

#include "base/sort.h"

/* Adds the span that a change starts. `latest` has each tid's span so far, plus one. */
static bool add_span(Task *task, ThreadSpans *spans, Table *latest, const Change *change)
{
    ThreadSpan span = {change->thread.tid, change->time, UINT64_MAX, (uint32_t)spans->size + 1,
                       .name = change->thread.name};
    bool is_birth = !span.name;
    const NumberEntry *parent = table_find(latest, key_of(change->thread.parent_tid, 0));
    if (is_birth && parent)
        span.name = spans->items[parent->number - 1].name;
    NumberEntry *own = table_insert(task, latest, key_of(span.tid, 0));
    TRY(own);
    if (own->number) {
        ThreadSpan *earlier = &spans->items[own->number - 1];
        /* A thread that was already running is announced at time 0, in any order with its name. */
        if (is_birth && change->time == 0)
            return true;
        earlier->until = span.from - 1;
        span.birth = is_birth ? span.birth : earlier->birth;
    } else {
        span.from = 0;
    }
    own->number = spans->size + 1;
    return vec_push(task, spans, span);
}

bool thread_spans_build(Task *task, ThreadSpans *spans, const History *history)
{
    CLEANUP(table_destroy) Table latest = TABLE_OF(NumberEntry);
    FOR_EACH (change, history->changes)
        TRY(change->kind == CHANGE_MAP || add_span(task, spans, &latest, change));
    TRY(vec_sort(task, spans));
    FOR_EACH (span, *spans) {
        span->number = (uint32_t)(span - spans->items) + 1;
        /* Without times, a birth may come after the thread's other records, and tells nothing. */
        if (!history->is_timed)
            span->birth = 0;
    }
    return true;
}

ThreadSpan thread_spans_find(const ThreadSpans *spans, uint32_t tid, uint64_t time)
{
    size_t low = tid ? vec_count_up_to(spans, tid - 1) : 0;
    size_t high = vec_count_up_to(spans, tid);
    if (low == high)
        return (ThreadSpan){tid, .until = UINT64_MAX, .name = tid == 0 ? "swapper" : NULL};
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].from <= time)
            low = middle;
        else
            high = middle;
    }
    return spans->items[low];
}

typedef struct {
    uint64_t key;
    cperf_count count;
    uint32_t birth;
    const char *name;
} Share;

bool threads_collect(Task *task, Arena *arena, const ThreadSpans *spans, const Table *counters,
                     cperf_counts totals, Threads *threads)
{
    AUTO_FREE Counters by_span = {0};
    AUTO_FREE VEC(Share) shares = {0};
    TRY(counters_list(task, counters, &by_span));
    FOR_EACH (counter, by_span) {
        uint32_t number = counter_group(counter);
        ThreadSpan span = number ? spans->items[number - 1]
                                 : thread_spans_find(spans, (uint32_t)counter->key.value, 0);
        TRY(vec_push(task, &shares,
                     (Share){counter->key.value, counter_count(counter), span.birth, span.name}));
    }
    TRY(vec_sort(task, &shares));

    AUTO_FREE Sum sum = {0};
    FOR_EACH (share, shares) {
        TRY(sum_add(task, &sum, share->count));
        if (share + 1 < shares.items + shares.size && share[1].key == share->key &&
            share[1].birth == share->birth)
            continue;
        cperf_thread thread = {(int32_t)(share->key >> 32), (int32_t)share->key,
                               .comm = share->name};
        TRY(sum_take(task, &sum, arena, &thread.counts));
        TRY(vec_push(task, threads, thread));
    }
    return vec_sort_hottest_first(task, threads, counts, totals);
}
