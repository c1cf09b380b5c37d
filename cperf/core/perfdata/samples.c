#include "perfdata/samples.h"

/* One counter is: value, times, id, lost. A group is: count, times, and each one's value, id, lost.
 */
static void take_counters(uint64_t format, Cursor *rest, SampleTail *tail)
{
    size_t times = (format & READ_TIME_ENABLED ? 8 : 0) + (format & READ_TIME_RUNNING ? 8 : 0);
    uint64_t count = 1;
    tail->counter_id_at = 8;
    if (format & READ_GROUP) {
        count = cursor_u64(rest);
        cursor_take(rest, times);
    } else {
        tail->counter_id_at += times;
    }
    tail->counter_size =
        tail->counter_id_at + (format & READ_ID ? 8 : 0) + (format & READ_LOST ? 8 : 0);
    tail->counters = cursor_take(rest, MIN(count, UINT32_MAX) * tail->counter_size);
}

bool sample_tail(const Event *event, Cursor record, SampleTail *tail)
{
    *tail = (SampleTail){0};
    Cursor rest = cursor_from(record, event->variable_at);
    if (event->sample_type & SAMPLE_READ)
        take_counters(event->read_format, &rest, tail);
    if (event->sample_type & SAMPLE_CALLCHAIN) {
        uint64_t count = cursor_u64(&rest);
        tail->chain = cursor_take(&rest, MIN(count, UINT32_MAX) * 8);
    }
    return !rest.overrun;
}
