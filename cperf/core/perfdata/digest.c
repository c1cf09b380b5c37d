#include "perfdata/digest.h"

enum {
    SMALLEST_PIECE = 4 << 20,
    GOOD_PIECE = 32 << 20,
    /* These two bound the memory. A piece with more gains little from a digest. */
    MAX_BUNDLES = 16 << 10,
    MAX_OTHERS = 4 << 10,
    TABLE_SIZE = 2 * MAX_BUNDLES,
    SEARCH_SIZE = 128 << 10, /* twice the largest record */
    SAMPLES_TO_BELIEVE = 4,
};

typedef struct {
    const Store *store;
    Digest *digest;
    Bundle *table;
    size_t bundle_count;
    bool is_too_varied;
} Walk;

void digests_destroy(Digests *digests)
{
    for (size_t worker = 0; worker < MAX_WORKERS; worker++)
        free(digests->tables[worker]);
    FOR_EACH (digest, *digests) {
        free(digest->parts.items);
        free(digest->others.items);
        free(digest->bundles.items);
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

/* False if the samples have become too varied. */
HOT_INLINE bool add_to_bundle(Walk *walk, Bundle *table, const Sample *sample)
{
    Key key = bundle_key(sample);
    Bundle *bundle =
        (Bundle *)table_probe(&(Table){(char *)table, sizeof *table, .capacity = TABLE_SIZE}, key);
    if (__builtin_expect(!bundle->samples, false)) {
        *bundle = (Bundle){key, .first_time = UINT64_MAX, .pid = sample->pid};
        if (++walk->bundle_count > MAX_BUNDLES)
            return false;
    }
    bundle->samples++;
    bundle->period += sample->period;
    bundle->first_time = MIN(bundle->first_time, sample->time);
    bundle->last_time = MAX(bundle->last_time, sample->time);
    return bundle->pid == sample->pid;
}

/* Takes a plain sample, and those after it that have the same header and id, within `room` bytes.
 * Returns their size. */
HOT_INLINE size_t take_alike(Walk *walk, Cursor record, size_t room, Event event, uint32_t index)
{
    Bundle *table = walk->is_too_varied ? NULL : walk->table;
    uint64_t first_time = walk->digest->first_time;
    const uint8_t *start = record.at;
    const uint8_t *last = start + (event.has_tail ? 0 : room - record.left);
    uint64_t header = load_u64(start, record.big_endian);
    uint64_t id = load_u64(start + event.id_at, record.big_endian);
    uint64_t count = 0;
    do {
        Sample sample;
        sample_decode(&event, index, record, &sample);
        first_time = MIN(first_time, sample.time);
        if (table && !add_to_bundle(walk, table, &sample))
            table = NULL;
        count++;
        record.at += record.left;
        prefetch_records(record.at);
    } while (record.at <= last && load_u64(record.at, record.big_endian) == header &&
             load_u64(record.at + event.id_at, record.big_endian) == id);
    walk->is_too_varied = !table;
    walk->digest->first_time = first_time;
    walk->digest->sample_count += count;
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
        Frame frame;
        Record record;
        *is_plain = frame_record(*records, false, &frame) == FRAME_WHOLE &&
                    (frame.type < RECORD_ATTR || frame.type == RECORD_FINISHED_ROUND) &&
                    frame.type != RECORD_SAMPLE && walk->digest->others.size < MAX_OTHERS &&
                    record_decode(walk->store->events, &frame, &record);
        if (!*is_plain)
            return true;
        TRY(frame.type == RECORD_FINISHED_ROUND ||
            vec_push(task, &walk->digest->others, frame.bytes));
        cursor_take(records, frame.bytes.left);
    }
}

static bool make_digest(Task *task, void *context, size_t index, size_t worker)
{
    Digests *digests = context;
    Digest *digest = &digests->items[index];
    size_t piece_size = digests->records.left / digests->size / 8 * 8;
    Cursor rest = cursor_from(digests->records, index * piece_size);
    size_t stop_at = index + 1 < digests->size ? rest.left - piece_size : 0;
    Bundle **table = &digests->tables[worker];
    TRY(*table || (*table = allocate(task, TABLE_SIZE, sizeof **table)));
    Walk walk = {digests->store, digest, .table = *table};
    digest->first_time = UINT64_MAX;
    find_start(digests->store, &rest);
    Cursor whole = rest;
    for (bool is_plain = true; is_plain && rest.left > stop_at;) {
        Cursor part = rest;
        size_t size = MIN(PART_SIZE, rest.left - stop_at);
        fetch_pages(part.at, size);
        TRY(take_part(task, &walk, &rest, rest.left - size, &is_plain));
        part.left -= rest.left;
        TRY(vec_push(task, &digest->parts, part) && task_poll(task));
        /* A fault maps its neighbours too, so some of the last part has come back. */
        size_t back = MIN((size_t)(part.at - digests->records.at), PART_SIZE);
        if (digests->release)
            release_pages(part.at - back, back + part.left);
    }
    digest->bytes = cursor_take(&whole, whole.left - rest.left);
    TRY(walk.is_too_varied || vec_reserve(task, &digest->bundles, walk.bundle_count));
    for (Bundle *bundle = walk.table; bundle < walk.table + TABLE_SIZE; bundle++) {
        if (bundle->key.tag_plus_one) {
            TRY(walk.is_too_varied || vec_push(task, &digest->bundles, *bundle));
            *bundle = (Bundle){0};
        }
    }
    return task_advance(task, digest->bytes.left);
}

static size_t event_facts(const Events *events)
{
    return events->list.size + events->ids_read;
}

bool digests_make(Task *task, Digests *digests, const Store *store, Cursor records, bool release)
{
    size_t workers = worker_count();
    size_t count = (records.left / GOOD_PIECE / workers + 1) * workers;
    count = MIN(count, MIN(records.left / SMALLEST_PIECE, MAX_DIGESTS));
    if (count == 0 || store->big_endian != HOST_IS_BIG_ENDIAN || store->keep_chains ||
        !store->events->in_use)
        return true;
    *digests = (Digests){.size = count,
                         .store = store,
                         .records = records,
                         .release = release,
                         .event_facts = event_facts(store->events)};
    return run_jobs(task, make_digest, digests, count, workers);
}

bool digests_still_hold(const Digests *digests)
{
    return digests->event_facts == event_facts(digests->store->events);
}

bool digest_store(Task *task, const Digests *digests, Digest *digest, Store *store)
{
    Summary summary = {digest->bundles, store->parts.size, digest->parts.size};
    FOR_EACH (part, digest->parts)
        TRY(store_add_part(task, store, *part, digests->release));
    /* A directory has many files, and the memory is bounded for them all. */
    if (digest->bundles.size && store->bundle_count < (size_t)MAX_DIGESTS * MAX_BUNDLES) {
        TRY(vec_push(task, &store->summaries, summary));
        store->bundle_count += digest->bundles.size;
        digest->bundles = (Bundles){0};
    }
    store->sample_count += digest->sample_count;
    store->first_time = MIN(store->first_time, digest->first_time);
    return true;
}
