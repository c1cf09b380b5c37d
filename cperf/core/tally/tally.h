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
    Spaces spaces;
    /* Grouped by image, with the offset as id. A place that is only in stacks has no samples. */
    Counters counters;
    cperf_counts totals;
    uint64_t recorded_samples; /* before the filter */
    Threads threads;
    Stacks stacks;
    Arena arena;
} Tally;

/* The first pass over the recording. */
bool tally_scan(Task *task, Tally *tally, Recording *recording, const cperf_source *source);
/* Between the passes: the file that a few of the samples suggest is the hottest. NULL if there are
 * so few that counting them all takes no longer. */
const Image *tally_likely_file(const Tally *tally, const Recording *recording);
/* The second pass, which closes the recording. */
bool tally_count(Task *task, Tally *tally, Recording *recording, const char *name,
                 const TallyOptions *options);
/* Frees the counters and all else that only the next stage needs. Images, totals and threads stay.
 */
void tally_trim(Tally *tally);
void tally_destroy(Tally *tally);
