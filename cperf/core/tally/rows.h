/* Every sample as a row, in order of time.
 *
 * A row names its location, which is known only once all samples have been counted. So the walk
 * that counts only notes when each part starts, and rows come from another walk, a few parts at a
 * time. Each part is sorted into a run, and only runs whose times overlap are held together. */
#pragma once

#include "tally/stacks.h"

/* The samples of one of the store's parts that pass the filter. */
typedef struct {
    uint64_t first_time;
    uint64_t last_time; /* 0 if none has a real time */
    size_t count;
    size_t worker;        /* that counted them */
    VEC(uint32_t) stacks; /* of each: that worker's numbers, until the model makes them its own */
    VEC(cperf_row) run;
} RowPart;

/* A place in a part's run. */
typedef struct {
    uint64_t time;
    size_t part;
    size_t next;
} RunHead;

/* All zeros may be destroyed. */
typedef struct {
    Walk walk;
    cperf_filter filter; /* These three are the walk's. */
    Spaces spaces;
    ThreadSpans spans;
    const StackCounter *stacks; /* while samples are being counted; NULL without stacks */
    bool hides_kernel;          /* as in cperf_options */
    VEC(RowPart) parts;
    Table locations; /* of NumberEntry: by offset and image */

    VEC(RunHead) waiting; /* the starts of the parts that have rows, in order */
    size_t started;       /* how many of those have been made into runs */
    VEC(RunHead) heap;    /* of the runs that have rows left */
} Rows;

bool rows_init(Task *task, Rows *rows, const Walk *walk, const cperf_options *options,
               const StackCounter *stacks);
void rows_destroy(Rows *rows);

/* A Consumer's `take`, whose context is a Rows. It comes after that of the stacks. */
bool rows_note(Task *task, void *context, const SampleBatch *batch);
/* Ends the first walk. `locations` has the location of each of the counters. */
bool rows_prepare(Task *task, Rows *rows, const Counters *counters, const uint32_t *locations,
                  cperf_tables *tables);

bool rows_read(Task *task, Rows *rows, uint64_t count, const cperf_row_sink *sink);

static inline bool rows_are_left(const Rows *rows)
{
    return rows->heap.size || rows->started < rows->waiting.size;
}
