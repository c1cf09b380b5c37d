#include "perfdata/events.h"

#include "perfdata/branch_stack.h"

enum { SOFTWARE_BPF_OUTPUT = 10 };

Events events_create(void)
{
    return (Events){.by_id = TABLE_OF(NumberEntry), .sideband = sideband_create()};
}

void events_destroy(Events *events)
{
    free(events->list.items);
    table_destroy(&events->by_id);
    sideband_destroy(&events->sideband);
    arena_destroy(&events->names);
}

/* The flags are C bit-fields, which big-endian compilers lay out from each byte's top bit. */
static uint64_t read_flags(Cursor *attr)
{
    uint64_t flags = 0;
    for (unsigned byte = 0; byte < 8; byte++) {
        unsigned bits = cursor_u8(attr);
        for (unsigned bit = 0; bit < 8; bit++)
            flags |= (uint64_t)(bits >> (attr->big_endian ? 7 - bit : bit) & 1) << (byte * 8 + bit);
    }
    return flags;
}

/* If the event has this 8-byte field, moves *end past it and returns where it starts. */
static uint8_t field_after(const Event *event, uint64_t field, uint8_t *end)
{
    if (!(event->sample_type & field))
        return 0;
    *end += 8;
    return *end - 8;
}

/* The same, counting backwards. */
static uint8_t field_before(const Event *event, uint64_t field, uint8_t *size)
{
    return event->sample_type & field ? *size += 8 : 0;
}

static void lay_out_sample(Event *event)
{
    uint8_t end = RECORD_HEADER_SIZE;
    uint8_t identifier_at = field_after(event, SAMPLE_IDENTIFIER, &end);
    event->ip_at = field_after(event, SAMPLE_IP, &end);
    event->tid_at = field_after(event, SAMPLE_TID, &end);
    event->time_at = field_after(event, SAMPLE_TIME, &end);
    event->data_address_at = field_after(event, SAMPLE_ADDR, &end);
    uint8_t id_at = field_after(event, SAMPLE_ID, &end);
    field_after(event, SAMPLE_STREAM_ID, &end);
    event->cpu_at = field_after(event, SAMPLE_CPU, &end);
    event->period_at = field_after(event, SAMPLE_PERIOD, &end);
    event->id_at = identifier_at ? identifier_at : id_at;
    event->variable_at = end;
    event->has_tail = __builtin_popcountll(event->sample_type) * 8 > end - RECORD_HEADER_SIZE;
}

static void lay_out_trailer(Event *event)
{
    uint8_t size = 0;
    uint8_t identifier_at = field_before(event, SAMPLE_IDENTIFIER, &size);
    field_before(event, SAMPLE_CPU, &size);
    field_before(event, SAMPLE_STREAM_ID, &size);
    uint8_t id_at = field_before(event, SAMPLE_ID, &size);
    event->trailer_time_at = field_before(event, SAMPLE_TIME, &size);
    event->trailer_tid_at = field_before(event, SAMPLE_TID, &size);
    event->trailer_id_at = identifier_at ? identifier_at : id_at;
    event->trailer_size = size;
}

bool events_add_id(Task *task, Events *events, uint64_t index, uint64_t id, uint64_t offset)
{
    if (++events->ids_read > MAX_EVENT_IDS)
        return fail_at(task, offset, "it is past the limit of %d event ids", MAX_EVENT_IDS);
    if (index >= events->list.size)
        return fail_at(task, offset, "an id is given to an event that isn't described");
    if (events_find(events, id))
        return true;
    NumberEntry *entry = table_insert(task, &events->by_id, key_of(id, 0));
    TRY(entry);
    entry->number = index;
    return true;
}

bool events_add(Task *task, Events *events, Cursor attr, Cursor ids, uint64_t offset)
{
    if (events->list.size == MAX_EVENTS)
        return fail_at(task, offset, "it is past the limit of %d events", MAX_EVENTS);
    /* A sole event's samples are taken whatever their ids. */
    if (events->list.size == 1 && events->in_use)
        return fail_at(task, offset, "a second event is described after the samples began");
    if (attr.left < MIN_ATTR_SIZE || ids.overrun)
        return fail_at(task, offset, "an event's description is cut short");

    Event event = {0};
    event.type = cursor_u32(&attr);
    cursor_u32(&attr);
    event.config = cursor_u64(&attr);
    event.fixed_period = cursor_u64(&attr);
    event.sample_type = cursor_u64(&attr);
    event.read_format = cursor_u64(&attr);
    event.flags = read_flags(&attr);
    cursor_take(&attr, 24); /* Fields that an old attr lacks read as 0. */
    event.branch_type = cursor_u64(&attr);
    event.user_registers = cursor_u64(&attr);
    event.dump_size = cursor_u32(&attr);
    uint32_t clock = cursor_u32(&attr);
    event.is_monotonic = event.flags & ATTR_USE_CLOCK_ID && clock == 1;
    cursor_take(&attr, 12);
    event.max_chain_size = cursor_u16(&attr);
    event.is_bpf_output = event.type == TYPE_SOFTWARE && event.config == SOFTWARE_BPF_OUTPUT;
    events->has_bpf_output |= event.is_bpf_output;
    events->has_branches |= !events->in_use && event_has_branches(&event);
    lay_out_sample(&event);
    if (event.flags & ATTR_SAMPLE_ID_ALL)
        lay_out_trailer(&event);

    /* One event carries the map records: the one that says so, or else the first. */
    if (events->list.size == 0 || (event.flags & ATTR_MMAP && !events->in_use))
        events->maps_are_untimed = !event.trailer_time_at;
    TRY(vec_push(task, &events->list, event));
    while (ids.left >= 8)
        TRY(events_add_id(task, events, events->list.size - 1, cursor_u64(&ids), offset));
    return true;
}
