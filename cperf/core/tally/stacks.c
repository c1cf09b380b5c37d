#include "tally/stacks.h"

#include "base/text.h"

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

void stack_counter_init(StackCounter *counter, const Recording *recording,
                        const cperf_options *options)
{
    const char *arch = recording->features.arch;
    *counter = (StackCounter){&recording->store, arch && starts_with(arch, "ppc"),
                              .by_period = options->stacks_by_period,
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
        table_destroy(&own->counters);
    }
}

bool event_needs_unwinding(const Event *event)
{
    return event->flags & ATTR_EXCLUDE_CALLCHAIN_USER &&
           event->sample_type & (SAMPLE_STACK_USER | SAMPLE_BRANCH_STACK);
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

/* Innermost first. */
static bool push_callers(Task *task, const StackCounter *counter, WorkerStacks *own,
                         const SampleBatch *batch, const Sample *sample)
{
    const Store *store = counter->store;
    Cursor chain = {sample->chain, (size_t)sample->chain_size * 8, store->big_endian, false};
    unsigned mode = sample->mode;
    bool is_first = true; /* of the chain: the sampled instruction again, give or take skid */
    size_t depth = 0;     /* within a context, whose first entry is where it was interrupted */
    bool may_defer = true;
    while (chain.left) {
        uint64_t entry = cursor_u64(&chain);
        if (entry == (uint64_t)CHAIN_USER_DEFERRED && may_defer) {
            chain = store_deferred_chain(store, sample->tid, cursor_u64(&chain));
            may_defer = false;
            entry = (uint64_t)CHAIN_USER;
        }
        if (entry >= (uint64_t)CHAIN_FIRST_MARKER) {
            mode = entry == (uint64_t)CHAIN_KERNEL ? MODE_KERNEL
                   : entry == (uint64_t)CHAIN_USER ? MODE_USER
                                                   : MODE_HYPERVISOR;
            depth = 0;
            continue;
        }
        Cursor rest = chain;
        bool is_link = counter->has_link_register && depth == 1;
        bool repeats = is_link ? entry == cursor_u64(&rest)
                               : is_first && (mode == sample->mode || entry == sample->ip);
        if (entry && !repeats) {
            /* After a call that never returns, the return address may be past the function's end.
             */
            ImageOffset place = batch_locate(batch, sample, mode, entry - (depth > 0));
            /* Unmapped callers are mostly garbage from code without frame pointers. */
            place.offset = place.image == UNMAPPED_IMAGE ? 0 : place.offset;
            TRY(push_frame(task, own, place, is_link));
        }
        is_first = false;
        depth++;
    }
    return true;
}

static void reverse(uint32_t *first, uint32_t *last)
{
    for (; first < last; first++, last--) {
        uint32_t frame = *first;
        *first = *last;
        *last = frame;
    }
}

bool stacks_take(Task *task, void *context, const SampleBatch *batch)
{
    StackCounter *counter = context;
    WorkerStacks *own = &counter->workers[batch->worker];
    FOR_EACH (sample, *batch) {
        size_t start = own->set.frames.size;
        TRY(push_frame(task, own, batch_locate(batch, sample, sample->mode, sample->ip), false));
        const Event *event = &counter->store->events->list.items[sample->event];
        if (!counter->by_period && !event_needs_unwinding(event))
            TRY(push_callers(task, counter, own, batch, sample));
        reverse(own->set.frames.items + start, vec_last(&own->set.frames));
        uint32_t stack;
        TRY(stack_set_finish(task, &own->set, &stack));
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
