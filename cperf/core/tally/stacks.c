#include "tally/stacks.h"

bool stack_set_finish(Task *task, StackSet *set, uint32_t *stack)
{
    size_t start = stack_set_start(set, set->ends.size);
    size_t depth = set->frames.size - start;
    const uint32_t *frames = set->frames.items + start;
    uint64_t hash = depth;
    for (size_t i = 0; i < depth; i++)
        hash = ((hash << 5 | hash >> 59) + frames[i]) * 0x9e3779b97f4a7c15U;
    for (uint64_t collisions = 0;; collisions++) {
        NumberEntry *entry = table_insert(task, &set->by_hash, key_of(hash, collisions));
        TRY(entry);
        if (!entry->number) {
            if (set->ends.size == UINT32_MAX)
                return fail_memory(task);
            *stack = (uint32_t)set->ends.size;
            entry->number = set->ends.size + 1;
            return vec_push(task, &set->ends, set->frames.size);
        }
        *stack = (uint32_t)(entry->number - 1);
        size_t known = stack_set_start(set, *stack);
        if (set->ends.items[*stack] - known == depth &&
            memcmp(set->frames.items + known, frames, depth * sizeof *frames) == 0) {
            set->frames.size = start;
            return true;
        }
    }
}

void stack_set_destroy(StackSet *set)
{
    free(set->frames.items);
    free(set->ends.items);
    table_destroy(&set->by_hash);
}

void stack_counter_init(StackCounter *counter, Unwinder *unwinder, const cperf_options *options)
{
    *counter = (StackCounter){unwinder, .by_period = options->stacks_by_period,
                              .by_thread = options->stacks_by_thread && !options->stacks_by_period};
    for (size_t i = 0; i < MAX_WORKERS; i++)
        counter->workers[i] = (WorkerStacks){.place_numbers = TABLE_OF(NumberEntry),
                                             .set = EMPTY_STACK_SET,
                                             .counters = TABLE_OF(Counter)};
}

void stack_counter_destroy(StackCounter *counter)
{
    for (WorkerStacks *own = counter->workers; own < counter->workers + MAX_WORKERS; own++) {
        free(own->places.items);
        table_destroy(&own->place_numbers);
        stack_set_destroy(&own->set);
        free(own->first_times.items);
        free(own->of_batch);
        table_destroy(&own->counters);
    }
}

HOT_INLINE bool push_frame(Task *task, WorkerStacks *own, ImageOffset place, bool is_link)
{
    NumberEntry *entry = table_insert(task, &own->place_numbers, key_of(place.offset, place.image));
    TRY(entry);
    if (!entry->number) {
        if (own->places.size == INT32_MAX)
            return fail_memory(task);
        TRY(vec_push(task, &own->places, place));
        entry->number = own->places.size;
    }
    return vec_push(task, &own->set.frames, (uint32_t)(entry->number - 1) << 1 | is_link);
}

static bool push_callers(Task *task, Unwinder *unwinder, WorkerStacks *own,
                         const SampleBatch *batch, const Sample *sample)
{
    TRY(unwinder_find_callers(task, unwinder, batch->worker, batch->places, sample));
    const WorkerUnwinder *found = &unwinder->workers[batch->worker];
    if (found->is_truncated)
        TRY(vec_push(task, &own->set.frames, TRUNCATED_FRAME));
    for (size_t i = found->callers.size; i-- > 0;) {
        const Caller *caller = &found->callers.items[i];
        TRY(push_frame(task, own, (ImageOffset){caller->offset, caller->image}, caller->is_link));
    }
    return true;
}

bool stacks_take(Task *task, void *context, const SampleBatch *batch)
{
    StackCounter *counter = context;
    WorkerStacks *own = &counter->workers[batch->worker];
    if (!own->of_batch)
        TRY(own->of_batch = allocate(task, BATCH_SIZE, sizeof *own->of_batch));
    FOR_EACH (sample, *batch) {
        if (!counter->by_period)
            TRY(push_callers(task, counter->unwinder, own, batch, sample));
        TRY(push_frame(task, own, batch_locate(batch, sample, sample->mode, sample->ip), false));
        uint32_t stack;
        TRY(stack_set_finish(task, &own->set, &stack));
        own->of_batch[sample - batch->items] = stack;
        if (stack == own->first_times.size)
            TRY(vec_push(task, &own->first_times, sample->when));
        own->first_times.items[stack] = MIN(own->first_times.items[stack], sample->when);
        uint64_t id = counter->by_period   ? sample->period
                      : counter->by_thread ? (uint64_t)sample->pid << 32 | sample->tid
                                           : 0;
        Key key = counter_key(id, stack, sample->event);
        TRY(counter_add(task, &own->counters, key, batch->weight, sample->period));
    }
    return true;
}
