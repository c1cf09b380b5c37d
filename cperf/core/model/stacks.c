/* From each worker's stacks of places to one table of stacks of locations. */
#include "model/model.h"

/* One of a worker's stacks, and the number that it gets in the table. */
typedef struct {
    uint64_t first_time;
    uint32_t worker;
    uint32_t stack;
} WorkerStack;

typedef struct {
    uint32_t *of_place[MAX_WORKERS]; /* locations */
    uint32_t *of_stack[MAX_WORKERS]; /* rows of the table */
    Arena arena;
} Numbers;

static void numbers_destroy(Numbers *numbers)
{
    arena_destroy(&numbers->arena);
}

static bool add_stack(Task *task, const cperf_tables *tables, const StackSet *from, size_t stack,
                      const uint32_t *locations, StackSet *set, uint32_t *row)
{
    const cperf_location *all = tables->locations.items;
    const uint32_t *end = from->frames.items + from->ends.items[stack];
    for (const uint32_t *frame = from->frames.items + stack_set_start(from, stack); frame < end;
         frame++) {
        if (*frame == TRUNCATED_FRAME) {
            TRY(vec_push(task, &set->frames, *frame));
            continue;
        }
        uint32_t location = locations[*frame >> 1];
        /* A link register that points into the callee itself is left over from a finished call. */
        bool is_link = *frame & 1;
        if (!is_link || all[location].function != all[locations[frame[1] >> 1]].function)
            TRY(vec_push(task, &set->frames, location));
    }
    return stack_set_finish(task, set, row);
}

/* The marks of truncation leave the frames, and become a column. */
static bool move_to_tables(Task *task, StackSet *set, cperf_tables *tables)
{
    uint32_t *frames = set->frames.items;
    size_t kept = 0;
    for (size_t i = 0; frames && i < set->ends.size; i++) {
        size_t start = stack_set_start(set, i);
        bool is_truncated = frames[start] == TRUNCATED_FRAME;
        size_t depth = set->ends.items[i] - start - is_truncated;
        TRY(vec_push(task, &tables->stacks, (cperf_stack){(uint32_t)depth, is_truncated}));
        memmove(frames + kept, frames + start + is_truncated, depth * sizeof *frames);
        kept += depth;
    }
    tables->stack_frames.items = frames;
    tables->stack_frames.size = kept;
    set->frames.items = NULL;
    return true;
}

/* Stacks are numbered in order of time, so that the table doesn't depend on who counted what. */
static bool merge_stacks(Task *task, cperf_tables *tables, const Tally *tally,
                         const uint32_t *locations, Numbers *numbers)
{
    AUTO_FREE VEC(WorkerStack) stacks = {0};
    for (uint32_t worker = 0; worker < MAX_WORKERS; worker++) {
        const WorkerStacks *own = &tally->stacks.workers[worker];
        Arena *arena = &numbers->arena;
        TRY(numbers->of_place[worker] =
                arena_reserve(task, arena, own->places.size, sizeof(uint32_t)));
        TRY(numbers->of_stack[worker] =
                arena_reserve(task, arena, own->set.ends.size, sizeof(uint32_t)));
        for (size_t i = 0; i < own->places.size; i++)
            numbers->of_place[worker][i] =
                locations[counter_at(&tally->counters, own->places.items[i])];
        for (uint32_t i = 0; i < own->first_times.size; i++)
            TRY(vec_push(task, &stacks, (WorkerStack){own->first_times.items[i], worker, i}));
    }
    TRY(vec_sort(task, &stacks));
    CLEANUP(stack_set_destroy) StackSet set = EMPTY_STACK_SET;
    FOR_EACH (each, stacks)
        TRY(add_stack(task, tables, &tally->stacks.workers[each->worker].set, each->stack,
                      numbers->of_place[each->worker], &set,
                      &numbers->of_stack[each->worker][each->stack]));
    TRY(move_to_tables(task, &set, tables));
    return task_poll(task);
}

bool model_add_stacks(Task *task, cperf_tables *tables, const Tally *tally,
                      const uint32_t *locations)
{
    CLEANUP(numbers_destroy) Numbers numbers = {0};
    TRY(merge_stacks(task, tables, tally, locations, &numbers));
    if (tally->rows)
        FOR_EACH (part, tally->rows->parts)
            FOR_EACH (stack, part->stacks)
                *stack = numbers.of_stack[part->worker][*stack];
    CLEANUP(table_destroy) Table merged = TABLE_OF(Counter);
    for (size_t worker = 0; worker < MAX_WORKERS; worker++) {
        const Table *counters = &tally->stacks.workers[worker].counters;
        FOR_EACH_ENTRY (Counter, counter, counters) {
            Key key =
                counter_key(counter->key.value, numbers.of_stack[worker][counter_group(counter)],
                            counter_count(counter).event);
            TRY(counter_add(task, &merged, key, counter->samples, counter->period));
        }
    }
    AUTO_FREE Counters counters = {0};
    TRY(counters_list(task, &merged, &counters));
    FOR_EACH (counter, counters) {
        cperf_count count = counter_count(counter);
        TRY(counts_append(task, &tables->stack_counts, counter_group(counter),
                          (cperf_counts){&count, 1}));
        uint64_t ids = counter->key.value;
        if (tally->stacks.by_thread)
            TRY(vec_push(task, &tables->stack_threads,
                         (cperf_thread_ids){(int32_t)(ids >> 32), (int32_t)ids}));
    }
    return true;
}
