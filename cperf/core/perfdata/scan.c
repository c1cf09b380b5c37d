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
        if (!event || !sound)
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

static bool take_compressed(Task *task, Scan *scan, const RawRecord *raw, uint64_t offset);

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
        RawRecord raw;
        PeekResult state = record_peek(rest, is_pipe, &raw);
        if (state == PEEK_CUT)
            break;
        uint64_t here = offset + (inner ? 0 : window->left - rest.left);
        if (state == PEEK_NONSENSE)
            sound = fail_at(task, here, "no record starts here (type %" PRIu32 ", size %zu)",
                            raw.type, raw.bytes.left);
        else if (visitor->raw && !visitor->raw(task, visitor->context, &raw, here))
            sound = false;
        else if (raw.type == RECORD_SAMPLE) {
            Cursor run = visitor->raw ? raw.bytes : rest;
            sound = take_samples(task, collector, &run, mapped, !inner, here);
            cursor_take(&rest, (uint64_t)(run.at - rest.at));
            continue;
        } else if (raw.type != RECORD_COMPRESSED && raw.type != RECORD_COMPRESSED2)
            sound = collector_take(task, collector, &raw, here);
        else if (inner)
            sound = fail_at(task, here, "a compressed record holds another");
        else
            sound = take_compressed(task, scan, &raw, here);
        if (sound) {
            cursor_take(&rest, raw.bytes.left);
            if (raw.payload)
                *to_skip = raw.payload - cursor_take(&rest, MIN(raw.payload, rest.left)).left;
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
static bool take_compressed(Task *task, Scan *scan, const RawRecord *raw, uint64_t offset)
{
    Cursor input = cursor_from(raw->bytes, RECORD_HEADER_SIZE);
    if (raw->type == RECORD_COMPRESSED2)
        input = cursor_take(&input, cursor_u64(&input));
    if (input.overrun)
        return fail_at(task, offset, "a compressed record is shorter than the data it claims");
    Buffer *output = &scan->decompressed;
    TRY(vec_reserve(task, output, WINDOW_SIZE));
    if (!scan->zstd)
        TRY(scan->zstd = zstd_create(task));

    scan->full_record_end = raw->bytes.left >= FULL_RECORD_SIZE ? offset + raw->bytes.left : 0;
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
    /* A page fault maps the pages around it too, so the window before is released again. */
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

static bool take_piece(Task *task, Scan *scan, const Prescan *prescan, Piece *piece)
{
    FOR_EACH (other, piece->others) {
        Cursor record = *other;
        TRY(walk(task, scan, &record, false, scan->offset + (size_t)(other->at - piece->bytes.at)));
    }
    if (scan->release && piece->others.size)
        release_pages(piece->bytes.at, piece->bytes.left);
    scan->offset += piece->bytes.left;
    scan->last_window_size = 0;
    return prescan_store_piece(task, prescan, piece, scan->collector->store);
}

bool scan_mapping(Task *task, Scan *scan, Cursor *rest)
{
    CLEANUP(prescan_destroy) Prescan prescan = {0};
    const Store *store = scan->collector->store;
    /* The prescan needs the events, and a pipe describes them in the records before its samples. */
    TRY(scan_windows(task, scan, rest, MIN(rest->left, store->min_piece_size / 2)));
    if (!scan->collector->visitor.raw)
        TRY(prescan_run(task, &prescan, store, *rest, scan->release));
    FOR_EACH (piece, prescan) {
        if (!piece->bytes.left || piece->bytes.at < rest->at)
            continue;
        TRY(scan_windows(task, scan, rest, (size_t)(piece->bytes.at - rest->at)));
        if (rest->at != piece->bytes.at || scan->to_skip || !prescan_is_valid(&prescan))
            continue;
        TRY(take_piece(task, scan, &prescan, piece));
        cursor_take(rest, piece->bytes.left);
    }
    return scan_windows(task, scan, rest, rest->left);
}

bool scan_end(Task *task, const Scan *scan, size_t bytes_left)
{
    collector_forget_made_up_times(scan->collector);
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
