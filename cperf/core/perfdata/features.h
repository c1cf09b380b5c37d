/* What a recording says about itself: the machine, the events' names and the build ids.
 *
 * All of it is optional, so a damaged feature gives what is whole in it and is no error. */
#pragma once

#include "base/build_id.h"
#include "perfdata/events.h"

typedef struct {
    const char *path;
    BuildId id;
    bool in_kernel;
} RecordedId;

/* All zeros is an empty one. Strings are NULL where they weren't recorded. */
typedef struct {
    const char *arch; /* as `uname -m` prints it */
    const char *os_release;
    const char *hostname;
    const char *cpu;
    const char *perf_version;
    uint64_t last_sample_time; /* 0 if it wasn't recorded */
    bool has_chosen_clock;     /* `perf record -k` */
    uint64_t wall_time;        /* in nanoseconds since 1970; 0 if it wasn't recorded */
    uint64_t clock_time;       /* the same moment, by the records' clock */
    Strings command;
    VEC(RecordedId) build_ids;
    Arena strings;
} Features;

void features_destroy(Features *features);

bool features_read(Task *task, Features *features, Events *events, uint64_t feature, Cursor data);
/* Takes one or more build id records, with their headers. */
bool features_read_build_ids(Task *task, Features *features, Cursor records);
/* Takes the table of tracepoint names that perf wrote before it had FEATURE_EVENT_NAMES. */
bool features_read_event_types(Task *task, Events *events, Cursor table);
