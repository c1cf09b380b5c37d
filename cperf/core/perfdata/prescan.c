#include "perfdata/prescan.h"

enum {
    USUAL_PIECE_FACTOR = 8,  /* times the smallest size */
    SEARCH_SIZE = 128 << 10, /* twice the largest record */
    SAMPLES_TO_BELIEVE = 4,
};

typedef struct {
    const Store *store;
    Piece *piece;
    Bundle *table;
    size_t table_size; /* twice the most bundles that it may hold */
    size_t bundle_count;
    bool is_too_varied;
} Walk;

/* These two bound the memory. A piece with more gains little from being prescanned. */
static size_t max_bundles(const Store *store)
{
    return MAX(store->min_piece_size / 256, 8);
}

static size_t max_others(const Store *store)
{
    return max_bundles(store) / 4;
}

void prescan_destroy(Prescan *prescan)
{
    for (size_t worker = 0; worker < MAX_WORKERS; worker++)
        free(prescan->tables[worker]);
    FOR_EACH (piece, *prescan) {
        free(piece->parts.items);
        free(piece->others.items);
        free(piece->bundles.items);
    }
}

/* The event of a sample that is sound and can stay in the file, or NULL. */
HOT_INLINE const Event *plain_event(const Store *store, Cursor record)
{
    const Event *event = record.left ? sample_event(store->events, record) : NULL;
    return event && sample_fits(event, record) && store_can_leave(store, event) ? event : NULL;
}

/* Moves to where a few samples seem to follow each other, or to the end. */
static void find_start(const Store *store, Cursor *records)
{
    for (size_t skipped = 0; skipped < SEARCH_SIZE; skipped += 8, cursor_take(records, 8)) {
        Cursor rest = *records;
        size_t last_size = 0;
        int found = 0;
        for (Cursor record; plain_event(store, record = sample_at(rest, &last_size));) {
            if (++found == SAMPLES_TO_BELIEVE)
                return;
            cursor_take(&rest, record.left);
        }
    }
    records->left = 0;
}

/* As table_probe, with a hash of one multiplication, which saves a tenth of the prescan's time. */
HOT_INLINE Bundle *find_bundle(Bundle *table, size_t table_size, Key key)
{
    for (size_t at = (size_t)((key.value + key_tag(key)) * 0x9e3779b97f4a7c15U >> 48);; at++) {
        Bundle *bundle = &table[at & (table_size - 1)];
        bool matches = bundle->key.value == key.value && key_tag(bundle->key) == key_tag(key);
        if (__builtin_expect(matches || !bundle->samples, true))
            return bundle;
    }
}

/* False if the samples have become too varied. */
HOT_INLINE bool add_to_bundle(Walk *walk, Bundle *table, size_t table_size, const Sample *sample)
{
    Key key = bundle_key(sample);
    Bundle *bundle = find_bundle(table, table_size, key);
    if (__builtin_expect(!bundle->samples, false)) {
        *bundle = (Bundle){key, .first_time = UINT64_MAX, .pid = sample->pid};
        if (++walk->bundle_count > table_size / 2)
            return false;
    }
    bundle->samples++;
    bundle->period += sample->period;
    bundle->first_time = MIN(bundle->first_time, sample->time);
    bundle->last_time = MAX(bundle->last_time, sample->time);
    return bundle->pid == sample->pid;
}

/* Takes a plain sample, and those after it that have the same type, size and id, within `room`
 * bytes. Returns their size. */
HOT_INLINE size_t take_alike(Walk *walk, Cursor record, size_t room, Event event, uint32_t index)
{
    Bundle *table = walk->is_too_varied ? NULL : walk->table;
    size_t table_size = walk->table_size;
    uint64_t first_time = walk->piece->first_time;
    const uint8_t *start = record.at;
    const uint8_t *last = start + (event.has_tail ? 0 : room - record.left);
    /* User and kernel samples differ in `misc`, and are mixed at random. */
    uint64_t all_but_misc = record.big_endian ? 0xffffffff0000ffffU : 0xffff0000ffffffffU;
    uint64_t header = load_u64(start, record.big_endian) & all_but_misc;
    uint64_t id = load_u64(start + event.id_at, record.big_endian);
    uint64_t count = 0;
    do {
        Sample sample;
        sample_decode(&event, index, record, &sample);
        first_time = MIN(first_time, sample.time);
        if (table && !add_to_bundle(walk, table, table_size, &sample))
            table = NULL;
        count++;
        record.at += record.left;
        prefetch_records(record.at);
    } while (record.at <= last &&
             (load_u64(record.at, record.big_endian) & all_but_misc) == header &&
             (!event.id_at || load_u64(record.at + event.id_at, record.big_endian) == id));
    walk->is_too_varied = !table;
    walk->piece->first_time = first_time;
    walk->piece->sample_count += count;
    return (size_t)(record.at - start);
}

/* The fields that perf record gives one event by default. Told of them, the compiler makes a loop
 * that is a third faster. */
static const Event USUAL = {.ip_at = 8, .tid_at = 16, .time_at = 24, .period_at = 32};

static const uint64_t USUAL_FIELDS = SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_PERIOD;

/* Moves `records` past the plain samples that start it, until only `stop_at` bytes are left. */
static __attribute__((noinline)) void take_run(Walk *walk, Cursor *records, size_t stop_at)
{
    const Events *events = walk->store->events;
    Cursor rest = {records->at, records->left, HOST_IS_BIG_ENDIAN, false};
    for (size_t last_size = 0; rest.left > stop_at;) {
        Cursor record = sample_at(rest, &last_size);
        const Event *event = plain_event(walk->store, record);
        if (!event)
            break;
        /* The last one must start before the stop, and may end after it. */
        size_t room = MIN(rest.left, rest.left - stop_at + record.left - 1);
        Event layout = *event;
        layout.id_at = events->list.size > 1 ? events->list.items->id_at : 0;
        bool is_usual = !layout.id_at && layout.sample_type == USUAL_FIELDS;
        cursor_take(&rest,
                    is_usual ? take_alike(walk, record, room, USUAL, 0)
                             : take_alike(walk, record, room, layout, events_index(events, event)));
    }
    *records = rest;
}

/* As take_run, with the kernel's other records too. It clears *is_plain at anything else. */
static bool take_part(Task *task, Walk *walk, Cursor *records, size_t stop_at, bool *is_plain)
{
    for (;;) {
        take_run(walk, records, stop_at);
        if (records->left <= stop_at)
            return true;
        RawRecord raw;
        Record record;
        *is_plain = record_peek(*records, false, &raw) == PEEK_WHOLE &&
                    (raw.type < RECORD_ATTR || raw.type == RECORD_FINISHED_ROUND) &&
                    raw.type != RECORD_SAMPLE &&
                    walk->piece->others.size < max_others(walk->store) &&
                    record_decode(walk->store->events, &raw, &record);
        if (!*is_plain)
            return true;
        if (raw.type != RECORD_FINISHED_ROUND)
            TRY(vec_push(task, &walk->piece->others, raw.bytes));
        cursor_take(records, raw.bytes.left);
    }
}

/* Empties the worker's table into the piece. */
static bool move_bundles(Task *task, const Walk *walk)
{
    Bundles *bundles = &walk->piece->bundles;
    if (!walk->is_too_varied)
        TRY(vec_reserve(task, bundles, walk->bundle_count));
    for (Bundle *bundle = walk->table; bundle < walk->table + walk->table_size; bundle++) {
        if (!bundle->key.tag_plus_one)
            continue;
        if (!walk->is_too_varied)
            TRY(vec_push(task, bundles, *bundle));
        *bundle = (Bundle){0};
    }
    return true;
}

static bool scan_piece(Task *task, void *context, size_t index, size_t worker)
{
    Prescan *prescan = context;
    Piece *piece = &prescan->items[index];
    size_t piece_size = prescan->records.left / prescan->size / 8 * 8;
    Cursor rest = cursor_from(prescan->records, index * piece_size);
    size_t stop_at = index + 1 < prescan->size ? rest.left - piece_size : 0;
    Walk walk = {prescan->store, piece, .table_size = 2 * max_bundles(prescan->store),
                 .is_too_varied = store_keeps_tails(prescan->store) ||
                                  prescan->store->keep_details}; /* which a bundle lacks */
    if (!prescan->tables[worker])
        TRY(prescan->tables[worker] = allocate(task, walk.table_size, sizeof(Bundle)));
    walk.table = prescan->tables[worker];
    piece->first_time = UINT64_MAX;
    find_start(prescan->store, &rest);
    Cursor whole = rest;
    for (bool is_plain = true; is_plain && rest.left > stop_at;) {
        Cursor part = rest;
        size_t size = MIN(prescan->store->min_piece_size / 2, rest.left - stop_at);
        TRY(take_part(task, &walk, &rest, rest.left - size, &is_plain));
        part.left -= rest.left;
        TRY(vec_push(task, &piece->parts, part) && task_poll(task));
        /* A page fault maps the pages around it too, so the part before is released again. */
        size_t back = MIN((size_t)(part.at - prescan->records.at), PART_SIZE);
        if (prescan->release)
            release_pages(part.at - back, back + part.left);
    }
    piece->bytes = cursor_take(&whole, whole.left - rest.left);
    return move_bundles(task, &walk) && task_advance(task, piece->bytes.left);
}

static size_t events_and_ids(const Events *events)
{
    return events->list.size + events->ids_read;
}

bool prescan_run(Task *task, Prescan *prescan, const Store *store, Cursor records, bool release)
{
    size_t workers = worker_count();
    size_t most = records.left / store->min_piece_size;
    size_t count = (most / USUAL_PIECE_FACTOR / workers + 1) * workers;
    count = MIN(count, MIN(most, MAX_PIECES));
    if (count == 0 || store->big_endian != HOST_IS_BIG_ENDIAN || !store->events->in_use)
        return true;
    *prescan = (Prescan){.size = count,
                         .store = store,
                         .records = records,
                         .release = release,
                         .events_and_ids = events_and_ids(store->events)};
    return run_jobs(task, scan_piece, prescan, count, workers);
}

bool prescan_is_valid(const Prescan *prescan)
{
    return prescan->events_and_ids == events_and_ids(prescan->store->events);
}

bool prescan_store_piece(Task *task, const Prescan *prescan, Piece *piece, Store *store)
{
    Summary summary = {piece->bundles, store->parts.size, piece->parts.size};
    FOR_EACH (part, piece->parts)
        TRY(store_add_part(task, store, *part, prescan->release));
    /* A directory has many files, and the memory is bounded for them all. */
    if (piece->bundles.size && store->bundle_count < MAX_PIECES * max_bundles(store)) {
        TRY(vec_push(task, &store->summaries, summary));
        store->bundle_count += piece->bundles.size;
        piece->bundles = (Bundles){0};
    }
    store->sample_count += piece->sample_count;
    store->first_time = MIN(store->first_time, piece->first_time);
    return true;
}
