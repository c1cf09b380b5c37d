/* Counting a recording's samples: by image and offset, by thread, and by stack. */
#pragma once

#include "perfdata/recording.h"
#include "tally/branches.h"
#include "tally/counts.h"
#include "tally/rows.h"

typedef VEC(cperf_thread) Threads;

/* All zeros may be destroyed. */
typedef struct {
    /* Grouped by image, with the offset as id. A place that is only in stacks has no samples. */
    Counters counters;
    cperf_counts totals;
    Threads threads; /* hottest first */
    StackCounter stacks;
    BranchCounter branches;
    WalkSummary summary;
    Rows *rows; /* If the caller sets this, the recording stays open for them. */
} Tally;

/* The first pass over the recording, which fills the history. */
bool tally_scan(Task *task, History *history, Recording *recording, const cperf_source *source);
/* The second pass, which closes the recording. Stacks add to `files`, unless that is NULL. Sums and
 * texts go in the arena. */
bool tally_count(Task *task, const History *history, Recording *recording, const char *name,
                 const cperf_options *options, FoundFiles *files, Arena *arena, Tally *tally);
void tally_destroy(Tally *tally);
/* The index of a place's last counter. They are sorted by image and then by offset. */
size_t counter_at(const Counters *counters, ImageOffset place);

/* A Consumer's `take`, whose context has a table of Counters for each worker. */
bool threads_take(Task *task, void *context, const SampleBatch *batch);
/* Sums such counters by thread. */
bool threads_collect(Task *task, const ThreadSpans *spans, const Table *counters,
                     cperf_counts totals, Arena *arena, Threads *threads);
