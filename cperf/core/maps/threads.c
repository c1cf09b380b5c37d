#include "maps/threads.h"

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
        if (change->kind != CHANGE_MAP)
            TRY(add_span(task, spans, &latest, change));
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
