/* Counting a recording: samples per image and offset, per thread, and per stack. */
#pragma once

#include "perfdata/recording.h"
#include "tally/stacks.h"
#include "tally/threads.h"

typedef struct {
    cperf_filter filter;
    bool threads; /* which the filter and stacks need too */
    bool stacks;
    bool stacks_by_period;
} TallyOptions;

/* All zeros may be destroyed. */
typedef struct {
    History history;
    /* Grouped by image, with the offset as id. A place that is only in stacks has no samples. */
    Counters counters;
    cperf_counts totals;
    uint64_t recorded_samples; /* before the filter */
    Threads threads;
    Stacks stacks;
    Arena arena;
} Tally;

/* Makes both passes over the recording, and closes it. */
bool tally_recording(Task *task, Tally *tally, Recording *recording, const cperf_source *source,
                     const TallyOptions *options);
/* Frees the counters and all else that only the next stage needs. Images, totals and threads stay.
 */
void tally_trim(Tally *tally);
void tally_destroy(Tally *tally);
