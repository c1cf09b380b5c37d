#include "perfdata/sideband.h"

#include <inttypes.h>

enum { LONGEST_TICK = 10000000 }; /* in nanoseconds, at HZ=100 */

Sideband sideband_create(void)
{
    return (Sideband){.throttled_since = TABLE_OF(NumberEntry),
                      .last_transitions = TABLE_OF(NumberEntry),
                      .threads = TABLE_OF(Key)};
}

void sideband_destroy(Sideband *sideband)
{
    table_destroy(&sideband->throttled_since);
    free(sideband->transitions.items);
    table_destroy(&sideband->last_transitions);
    table_destroy(&sideband->threads);
}

/* The event of a thread that goes to sleep is unthrottled only when the thread runs again, and
 * an idle CPU has no ticks, but neither misses work meanwhile. So a stop counts for a tick, unless
 * it is seen to end sooner. */
bool sideband_add_throttle(Task *task, Sideband *sideband, bool stops, Cursor body)
{
    uint64_t time = cursor_u64(&body);
    cursor_u64(&body); /* the id, which all threads that inherit an event share */
    uint64_t stream_id = cursor_u64(&body);
    NumberEntry *since = table_insert(task, &sideband->throttled_since, key_of(stream_id, 0));
    TRY(since);
    Throttling *throttling = &sideband->throttling;
    if (stops) {
        throttling->count++;
        throttling->nanoseconds += LONGEST_TICK;
    } else if (since->number && time - since->number < LONGEST_TICK) {
        throttling->nanoseconds -= LONGEST_TICK - (time - since->number);
    }
    since->number = stops ? time : 0;
    return true;
}

void sideband_warn(Task *task, const Sideband *sideband)
{
    Throttling throttling = sideband->throttling;
    if (throttling.count)
        task_warn(task,
                  "the kernel throttled sampling %" PRIu64 " time%s, for up to %.1f ms in all, so "
                  "counts are too low; record with a lower -F or a larger -c, or raise "
                  "kernel.perf_event_max_sample_rate",
                  throttling.count, throttling.count == 1 ? "" : "s",
                  MAX((double)throttling.nanoseconds / 1e6, 0.1));
}

bool sideband_add_thread(Task *task, Sideband *sideband, uint32_t pid, uint32_t tid)
{
    return table_insert(task, &sideband->threads, key_of(pid, tid));
}

bool sideband_has_thread(const Sideband *sideband, uint32_t pid, uint32_t tid)
{
    return table_find(&sideband->threads, key_of(pid, tid));
}

bool sideband_add_transition(Task *task, Sideband *sideband, uint32_t pid, uint64_t time,
                             bool is_exit)
{
    NumberEntry *last = table_insert(task, &sideband->last_transitions, key_of(pid, 0));
    TRY(last);
    TRY(vec_push(task, &sideband->transitions, (Transition){time, (size_t)last->number, is_exit}));
    last->number = sideband->transitions.size;
    return true;
}

bool sideband_has_transition(const Sideband *sideband, uint32_t pid, bool is_exit, uint64_t from,
                             uint64_t until)
{
    const NumberEntry *last = table_find(&sideband->last_transitions, key_of(pid, 0));
    for (size_t number = last ? (size_t)last->number : 0; number;) {
        const Transition *each = &sideband->transitions.items[number - 1];
        if (each->is_exit == is_exit && each->time >= from && each->time <= until)
            return true;
        number = each->previous;
    }
    return false;
}
