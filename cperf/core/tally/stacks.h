/* Counting samples by call stack.
 *
 * A stack is a list of numbers, each of which stands for an address. That takes 4 bytes a frame,
 * where a tree of calls would take a node and a hash entry for each frame that is not shared. */
#pragma once

#include "tally/counts.h"
#include "tally/walk.h"
#include "unwind/unwinder.h"

/* Stands first in a stack whose outer callers are missing. */
#define TRUNCATED_FRAME UINT32_MAX

/* Distinct stacks, numbered as they come. */
typedef struct {
    VEC(uint32_t) frames; /* stack after stack, each outermost first */
    VEC(size_t) ends;
    Table by_hash; /* of NumberEntry */
} StackSet;

#define EMPTY_STACK_SET ((StackSet){.by_hash = TABLE_OF(NumberEntry)})

static inline size_t stack_set_start(const StackSet *set, size_t stack)
{
    return stack ? set->ends.items[stack - 1] : 0;
}

/* Ends the stack whose frames were just pushed, or drops them if the set has that stack. */
bool stack_set_finish(Task *task, StackSet *set, uint32_t *stack);
void stack_set_destroy(StackSet *set);

/* What one worker has counted. A frame is twice the index of its place, plus one if it came from a
 * link register, which may be left over from a call that has returned. */
typedef struct {
    VEC(ImageOffset) places;
    Table place_numbers; /* of NumberEntry: indexes plus one */
    StackSet set;
    VEC(uint64_t) first_times; /* of each stack */
    Table counters;            /* grouped by stack; the id is 0, the period, or pid and tid */
    uint32_t *of_batch;        /* the stack of each sample in the last batch */
} WorkerStacks;

/* All zeros may be destroyed. */
typedef struct {
    Unwinder *unwinder; /* while samples are being counted */
    bool by_period;     /* as in cperf_options */
    bool by_thread;     /* likewise */
    WorkerStacks workers[MAX_WORKERS];
} StackCounter;

void stack_counter_init(StackCounter *counter, Unwinder *unwinder, const cperf_options *options);
void stack_counter_destroy(StackCounter *counter);

/* A Consumer's `take`, whose context is a StackCounter. A stack ends at the sample's own address,
 * so stacks add up to the functions' own counts. */
bool stacks_take(Task *task, void *context, const SampleBatch *batch);
