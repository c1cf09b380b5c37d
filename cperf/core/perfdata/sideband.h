/* What the kernel's records say beside samples and maps: when events were throttled, and when
 * processes began and ended. */
#pragma once

#include "base/cursor.h"
#include "base/table.h"

/* The kernel stops an event that samples too often, until its next tick. What happens meanwhile is
 * in no sample's period. */
typedef struct {
    uint64_t count;
    uint64_t nanoseconds; /* at most, summed over all events and threads */
} Throttling;

/* A fork, an exec or an exit. */
typedef struct {
    uint64_t time;
    size_t previous; /* the index, plus one, of the same pid's last one in file order */
    bool is_exit;
} Transition;

typedef struct {
    Throttling throttling;
    Table throttled_since; /* of NumberEntry: a time, by stream id */
    VEC(Transition) transitions;
    Table last_transitions; /* of NumberEntry: an index plus one, by pid */
    Table threads;          /* of Key: each pair of a pid and a tid */
} Sideband;

Sideband sideband_create(void);
void sideband_destroy(Sideband *sideband);

/* Takes a THROTTLE or UNTHROTTLE record, without its header. */
bool sideband_add_throttle(Task *task, Sideband *sideband, bool stops, Cursor body);
bool sideband_add_transition(Task *task, Sideband *sideband, uint32_t pid, uint64_t time,
                             bool is_exit);
bool sideband_add_thread(Task *task, Sideband *sideband, uint32_t pid, uint32_t tid);

bool sideband_has_thread(const Sideband *sideband, uint32_t pid, uint32_t tid);
/* Whether the pid has an exit, or else a fork or an exec, between two times (both inclusive). */
bool sideband_has_transition(const Sideband *sideband, uint32_t pid, bool is_exit, uint64_t from,
                             uint64_t until);

/* Warns if any event was throttled. */
void sideband_warn(Task *task, const Sideband *sideband);
