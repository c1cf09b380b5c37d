/* Counting samples by thread. */
#include "tally/tally.h"

#include "base/sort.h"

bool threads_take(Task *task, void *context, const SampleBatch *batch)
{
    Table *counters = (Table *)context + batch->worker;
    for (size_t i = 0; i < batch->size; i++) {
        const Sample *sample = &batch->items[i];
        Key key = counter_key((uint64_t)sample->pid << 32 | sample->tid, batch->threads[i],
                              sample->event);
        TRY(counter_add(task, counters, key, batch->weight, sample->period));
    }
    return true;
}

typedef struct {
    uint64_t ids; /* the pid and the tid */
    cperf_count count;
    uint32_t birth;
    const char *name;
} SpanCount;

bool threads_collect(Task *task, const ThreadSpans *spans, const Table *counters,
                     cperf_counts totals, Arena *arena, Threads *threads)
{
    AUTO_FREE Counters by_span = {0};
    AUTO_FREE VEC(SpanCount) by_ids = {0};
    TRY(counters_list(task, counters, &by_span));
    FOR_EACH (counter, by_span) {
        uint32_t number = counter_group(counter);
        ThreadSpan span = number ? spans->items[number - 1]
                                 : thread_spans_find(spans, (uint32_t)counter->key.value, 0);
        TRY(vec_push(
            task, &by_ids,
            (SpanCount){counter->key.value, counter_count(counter), span.birth, span.name}));
    }
    TRY(vec_sort(task, &by_ids));

    AUTO_FREE Sum sum = {0};
    FOR_EACH (span, by_ids) {
        TRY(sum_add(task, &sum, span->count));
        if (span != vec_last(&by_ids) && span[1].ids == span->ids && span[1].birth == span->birth)
            continue;
        cperf_thread thread = {(int32_t)(span->ids >> 32), (int32_t)span->ids, .comm = span->name};
        TRY(sum_take(task, &sum, arena, &thread.counts) && vec_push(task, threads, thread));
    }
    return vec_sort_hottest_first(task, threads, counts, totals);
}
