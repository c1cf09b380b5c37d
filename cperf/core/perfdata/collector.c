#include "perfdata/collector.h"

#include "perfdata/off_cpu.h"

#include <inttypes.h>

static bool take_attr(Task *task, Collector *collector, Cursor body, uint64_t offset)
{
    Cursor size_field = cursor_from(body, 4);
    uint32_t size = cursor_u32(&size_field);
    Cursor attr = cursor_take(&body, size ? size : MIN_ATTR_SIZE);
    return events_add(task, collector->events, attr, body, offset);
}

static bool take_event_update(Task *task, Events *events, Cursor body)
{
    enum { UPDATE_NAME = 2 };
    if (cursor_u64(&body) != UPDATE_NAME)
        return true;
    Event *event = events_find(events, cursor_u64(&body));
    return events_set_name(task, events, event, cursor_string(&body));
}

/* simpleperf opens events for CPUs and threads that turn up while it records. */
static bool take_simpleperf_ids(Task *task, Events *events, Cursor body, uint64_t offset)
{
    for (uint64_t count = cursor_u64(&body); count && body.left >= 16; count--) {
        uint64_t index = cursor_u64(&body);
        TRY(events_add_id(task, events, index, cursor_u64(&body), offset));
    }
    return true;
}

/* Each entry is an id, its ring buffer, a CPU and a thread. */
static void take_id_index(Collector *collector, Cursor body)
{
    for (uint64_t count = cursor_u64(&body); count && body.left >= 32; count--) {
        Cursor entry = cursor_from(cursor_take(&body, 32), 8);
        uint64_t buffer = cursor_u64(&entry);
        collector->last_buffer = MAX(collector->last_buffer, buffer);
    }
}

static void add_lost(uint64_t *total, uint64_t lost)
{
    *total += MIN(lost, UINT64_MAX / 2 - *total);
}

static void count_lost(Collector *collector, const Record *record)
{
    if (record->type == RECORD_LOST)
        add_lost(&collector->lost_in_buffers, record->lost);
    else if (record->misc & MISC_LOST_BY_FILTER)
        return;
    else if (record->time == 0 && record->event && record->event->read_format & READ_LOST)
        add_lost(&collector->lost_in_summary, record->lost);
    else
        add_lost(&collector->lost_in_hardware, record->lost);
}

static bool take_sideband(Task *task, Events *events, const Record *record, Cursor body)
{
    Sideband *sideband = &events->sideband;
    uint32_t type = record->type;
    if (type == RECORD_THROTTLE || type == RECORD_UNTHROTTLE)
        return sideband_add_throttle(task, sideband, type == RECORD_THROTTLE, body);
    if (events->has_bpf_output && (type == RECORD_FORK || type == RECORD_COMM))
        TRY(sideband_add_thread(task, sideband, record->pid, record->tid));
    bool starts = (type == RECORD_FORK && !(record->misc & MISC_FORK_SYNTHESIZED)) ||
                  (type == RECORD_COMM && record->misc & MISC_COMM_EXEC);
    if (record->pid != record->tid || (!starts && type != RECORD_EXIT))
        return true;
    return sideband_add_transition(task, sideband, record->pid, record->time, !starts);
}

bool collector_take(Task *task, Collector *collector, const RawRecord *raw, uint64_t offset)
{
    Record record;
    if (!record_decode(collector->events, raw, &record))
        return fail_at(task, offset, "a record of type %" PRIu32 " is too short for its fields",
                       raw->type);
    Cursor body = cursor_from(raw->bytes, RECORD_HEADER_SIZE);
    switch (raw->type) {
    case RECORD_ATTR:
        /* A file-format recording has its attrs in the header, and may repeat them here. */
        return !collector->store->is_pipe || take_attr(task, collector, body, offset);
    case RECORD_EVENT_TYPE:
        return features_read_event_types(task, collector->events, body);
    case RECORD_BUILD_ID:
        return features_read_build_ids(task, collector->features, raw->bytes);
    case RECORD_ID_INDEX:
        take_id_index(collector, body);
        return true;
    case RECORD_EVENT_UPDATE:
        return take_event_update(task, collector->events, body);
    case RECORD_SIMPLEPERF_IDS:
        return take_simpleperf_ids(task, collector->events, body, offset);
    case RECORD_FEATURE: {
        uint64_t feature = cursor_u64(&body);
        return features_read(task, collector->features, collector->events, feature, body);
    }
    case RECORD_DEFERRED_CHAIN:
        return store_add_deferred_chain(task, collector->store, &record);
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES:
        count_lost(collector, &record);
        return true;
    default:
        if (collector->events->maps_are_untimed)
            record.time = collector->clock + 1;
        collector->clock = MAX(collector->clock, record.time);
        TRY(take_sideband(task, collector->events, &record, body));
        const Visitor *visitor = &collector->visitor;
        return !visitor->record || visitor->record(task, visitor->context, &record);
    }
}

void collector_forget_made_up_times(Collector *collector)
{
    if (collector->store->first_time >= OFF_CPU_SUM_TIME)
        collector->store->first_time = UINT64_MAX;
    if (collector->features->last_sample_time >= OFF_CPU_SUM_TIME)
        collector->features->last_sample_time = 0;
}
