#include "perfdata/scan.h"

#include <inttypes.h>

/* How near perf goes to the 16-bit limit differs between its versions. */
enum { FULL_RECORD_SIZE = UINT16_MAX - 32 };

void scan_destroy(Scan *scan)
{
    zstd_destroy(scan->zstd);
    free(scan->decompressed.items);
}

static bool refuse_sample(Task *task, const Events *events, Cursor record, uint64_t offset)
{
    if (events->list.size == 0)
        return fail_at(task, offset, "a sample comes before any event is described");
    if (sample_event(events, record))
        return fail_at(task, offset, "a sample of %zu bytes doesn't fit its event's layout",
                       record.left);
    return fail_at(task, offset, "a sample has the id of none of the %zu events",
                   events->list.size);
}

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

static bool take_record(Task *task, Collector *collector, const Frame *frame, uint64_t offset)
{
    Record record;
    if (!record_decode(collector->events, frame, &record))
        return fail_at(task, offset, "a record of type %" PRIu32 " is too short for its fields",
                       frame->type);
    Cursor body = cursor_from(frame->bytes, RECORD_HEADER_SIZE);
    switch (frame->type) {
    case RECORD_ATTR:
        /* A file-format recording has its attrs in the header, and may repeat them here. */
        return !collector->store->is_pipe || take_attr(task, collector, body, offset);
    case RECORD_EVENT_TYPE:
        return features_read_event_types(task, collector->events, body);
    case RECORD_BUILD_ID:
        return features_read_build_ids(task, collector->features, frame->bytes);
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
        const Visitor *visitor = &collector->visitor;
        return !visitor->record || visitor->record(task, visitor->context, &record);
    }
}

/* Moves `records` past the samples that start it, up to any that is unsound. */
HOT_INLINE bool take_run(Task *task, Collector *collector, Cursor *records, bool big_endian,
                         bool mapped, uint64_t offset)
{
    Store *store = collector->store;
    const Events *events = collector->events;
    Cursor rest = {records->at, records->left, big_endian, false};
    uint64_t first_time = store->first_time;
    uint64_t left_in_place = 0;
    size_t last_size = 0;
    bool sound = true;
    for (Cursor record; (record = sample_at(rest, &last_size)).left;
         cursor_take(&rest, record.left)) {
        const Event *event = sample_event(events, record);
        if (!event || !sample_fits(event, record))
            sound = refuse_sample(task, events,
                                  cursor_range(*records, records->left - rest.left, record.left),
                                  offset);
        else if (mapped && store_can_leave(store, event))
            left_in_place++;
        else
            sound = store_add_sample(task, store, event,
                                     cursor_range(*records, records->left - rest.left, record.left),
                                     collector->clock, offset);
        if (!sound)
            break;
        if (event->time_at)
            first_time = MIN(first_time, load_u64(record.at + event->time_at, big_endian));
    }
    collector->events->in_use = true;
    store->first_time = first_time;
    store->sample_count += left_in_place;
    cursor_take(records, records->left - rest.left);
    return sound;
}

/* Errors are reported at `offset`, plus how far in they are if the records are `in_file`. */
static bool take_samples(Task *task, Collector *collector, Cursor *records, bool mapped,
                         bool in_file, uint64_t offset)
{
    size_t before = records->left;
    /* Each byte order gets a loop of its own. */
    if (records->big_endian ? take_run(task, collector, records, true, mapped, offset)
                            : take_run(task, collector, records, false, mapped, offset))
        return true;
    task->error->offset += in_file ? before - records->left : 0;
    return false;
}

static bool take_compressed(Task *task, Scan *scan, const Frame *frame, uint64_t offset);

/* Moves `window` past each record that it has dealt with. Records that were compressed (`inner`)
 * have no offset of their own, and are reported at `offset`. */
static bool walk(Task *task, Scan *scan, Cursor *window, bool inner, uint64_t offset)
{
    Collector *collector = scan->collector;
    const Visitor *visitor = &collector->visitor;
    bool is_pipe = collector->store->is_pipe;
    bool mapped = scan->mapped && !inner;
    uint64_t *to_skip = inner ? &scan->decompressed_to_skip : &scan->to_skip;
    Cursor rest = *window;
    bool sound = true;
    while (sound && !*to_skip) {
        Frame frame;
        FrameState state = frame_record(rest, is_pipe, &frame);
        if (state == FRAME_CUT)
            break;
        uint64_t here = offset + (inner ? 0 : window->left - rest.left);
        if (state == FRAME_NONSENSE)
            sound = fail_at(task, here, "no record starts here (type %" PRIu32 ", size %zu)",
                            frame.type, frame.bytes.left);
        else if (visitor->frame && !visitor->frame(task, visitor->context, &frame, here))
            sound = false;
        else if (frame.type == RECORD_SAMPLE) {
            Cursor run = visitor->frame ? frame.bytes : rest;
            sound = take_samples(task, collector, &run, mapped, !inner, here);
            cursor_take(&rest, (uint64_t)(run.at - rest.at));
            continue;
        } else if (frame.type != RECORD_COMPRESSED && frame.type != RECORD_COMPRESSED2)
            sound = take_record(task, collector, &frame, here);
        else if (inner)
            sound = fail_at(task, here, "a compressed record holds another");
        else
            sound = take_compressed(task, scan, &frame, here);
        if (sound) {
            cursor_take(&rest, frame.bytes.left);
            if (frame.payload)
                *to_skip = frame.payload - cursor_take(&rest, MIN(frame.payload, rest.left)).left;
        }
    }
    *window = rest;
    return sound;
}

static void skip_payload(Cursor *window, uint64_t *to_skip)
{
    *to_skip -= cursor_take(window, MIN(*to_skip, window->left)).left;
}

/* All compressed records of a file are one stream, and a record may straddle two of them. */
static bool take_compressed(Task *task, Scan *scan, const Frame *frame, uint64_t offset)
{
    Cursor input = cursor_from(frame->bytes, RECORD_HEADER_SIZE);
    if (frame->type == RECORD_COMPRESSED2)
        input = cursor_take(&input, cursor_u64(&input));
    if (input.overrun)
        return fail_at(task, offset, "a compressed record is shorter than the data it claims");
    Buffer *output = &scan->decompressed;
    TRY(vec_reserve(task, output, WINDOW_SIZE) && (scan->zstd || (scan->zstd = zstd_create(task))));

    scan->full_record_end = frame->bytes.left >= FULL_RECORD_SIZE ? offset + frame->bytes.left : 0;
    size_t produced = 0;
    for (bool full = false; input.left || full;) {
        size_t before = output->size;
        TRY(task_poll(task) && zstd_decompress(task, scan->zstd, &input, output, offset));
        full = output->size == output->capacity;
        produced += output->size - before;
        if (produced > MAX_DECOMPRESSED_RECORD)
            return fail_at(task, offset, "a compressed record is past the limit of %d MiB",
                           MAX_DECOMPRESSED_RECORD >> 20);
        Cursor window = {(uint8_t *)output->items, output->size, input.big_endian, false};
        skip_payload(&window, &scan->decompressed_to_skip);
        TRY(walk(task, scan, &window, true, offset));
        memmove(output->items, window.at, output->size = window.left);
    }
    return true;
}

bool scan_window(Task *task, Scan *scan, Cursor *window)
{
    Cursor whole = *window;
    skip_payload(window, &scan->to_skip);
    Cursor records = *window;
    bool sound = walk(task, scan, window, false, scan->offset + (whole.left - records.left));
    records.left -= window->left;
    whole.left -= window->left;
    scan->offset += whole.left;
    /* Even after damage, the records before it are kept: a partial read wants them. */
    if (scan->mapped && records.left)
        TRY(store_add_part(task, scan->collector->store, records, scan->release));
    /* A fault maps its neighbours too, so some of the last window has come back. */
    if (scan->release)
        release_pages(whole.at - scan->last_window_size, scan->last_window_size + whole.left);
    scan->last_window_size = whole.left;
    return sound && task_advance(task, whole.left);
}

/* Moves `rest` past the whole records in its first `size` bytes. */
static bool scan_windows(Task *task, Scan *scan, Cursor *rest, size_t size)
{
    for (bool last = size == 0; !last;) {
        last = size <= PART_SIZE;
        size_t window_size = MIN(size, PART_SIZE);
        Cursor window = cursor_range(*rest, 0, window_size);
        TRY(scan_window(task, scan, &window));
        size -= cursor_take(rest, window_size - window.left).left;
    }
    return true;
}

static bool take_digest(Task *task, Scan *scan, const Digests *digests, Digest *digest)
{
    FOR_EACH (other, digest->others) {
        Cursor record = *other;
        TRY(walk(task, scan, &record, false,
                 scan->offset + (size_t)(other->at - digest->bytes.at)));
    }
    if (scan->release && digest->others.size)
        release_pages(digest->bytes.at, digest->bytes.left);
    scan->offset += digest->bytes.left;
    scan->last_window_size = 0;
    return digest_store(task, digests, digest, scan->collector->store);
}

bool scan_mapping(Task *task, Scan *scan, Cursor *rest)
{
    CLEANUP(digests_destroy) Digests digests = {0};
    /* The first window describes the events, if the header hasn't. */
    TRY(scan_windows(task, scan, rest, MIN(rest->left, PART_SIZE)));
    TRY(scan->collector->visitor.frame ||
        digests_make(task, &digests, scan->collector->store, *rest, scan->release));
    FOR_EACH (digest, digests) {
        if (!digest->bytes.left || digest->bytes.at < rest->at)
            continue;
        TRY(scan_windows(task, scan, rest, (size_t)(digest->bytes.at - rest->at)));
        if (rest->at != digest->bytes.at || scan->to_skip || !digests_still_hold(&digests))
            continue;
        TRY(take_digest(task, scan, &digests, digest));
        cursor_take(rest, digest->bytes.left);
    }
    return scan_windows(task, scan, rest, rest->left);
}

bool scan_end(Task *task, const Scan *scan, size_t bytes_left)
{
    if (bytes_left || scan->to_skip)
        return fail_at(task, scan->offset, "the data is cut short, inside a record");
    /* perf leaves what doesn't fit a record in its compressor, even the last time. A pipe that ends
     * right there was cut instead, because perf would have ended the round. */
    Collector *collector = scan->collector;
    if (scan->full_record_end &&
        (!collector->store->is_pipe || scan->offset > scan->full_record_end))
        collector->unflushed = true;
    else if (scan->full_record_end || scan->decompressed.size || scan->decompressed_to_skip)
        return fail_at(task, scan->offset, "the compressed data is cut short, inside a record");
    return true;
}
