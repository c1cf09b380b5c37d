#include "perfdata/digest.h"

#include "base/parallel.h"

enum {
    SMALLEST_PIECE = 4 << 20,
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
    Table bundles;
    bool is_too_varied;
} Walk;

static void walk_destroy(Walk *walk)
{
    table_destroy(&walk->bundles);
}

void digests_destroy(Digests *digests)
{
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
HOT_INLINE bool add_to_bundle(Walk *walk, char *entries, const Sample *sample)
{
    Key key = bundle_key(sample);
    Bundle *bundle =
        (Bundle *)table_probe(&(Table){entries, sizeof(Bundle), .capacity = TABLE_SIZE}, key);
    if (__builtin_expect(!bundle->samples, false)) {
        *bundle = (Bundle){key, .first_time = UINT64_MAX, .pid = sample->pid};
        if (++walk->bundles.size > MAX_BUNDLES)
            return false;
    }
    bundle->samples++;
    bundle->period += sample->period;
    bundle->first_time = MIN(bundle->first_time, sample->time);
    bundle->last_time = MAX(bundle->last_time, sample->time);
    return bundle->pid == sample->pid;
}

/* Moves `records` past the plain samples that start it, until only `left` bytes are. */
HOT_INLINE void take_run(Walk *walk, Cursor *records, size_t left, const Store *store,
                         bool big_endian)
{
    char *entries = walk->is_too_varied ? NULL : walk->bundles.entries;
    Cursor rest = {records->at, records->left, big_endian, false};
    uint64_t first_time = walk->digest->first_time;
    uint64_t count = 0;
    for (size_t last_size = 0; rest.left > left; count++) {
        Cursor record = sample_at(rest, &last_size);
        const Event *event = plain_event(store, record);
        if (!event)
            break;
        rest.at += record.left;
        rest.left -= record.left;
        Sample sample;
        sample_decode(store->events, event, record, &sample);
        first_time = MIN(first_time, sample.time);
        if (entries && !add_to_bundle(walk, entries, &sample))
            entries = NULL;
    }
    walk->is_too_varied = !entries;
    walk->digest->first_time = first_time;
    walk->digest->sample_count += count;
    cursor_take(records, records->left - rest.left);
}

/* Most recordings have one event, with the fields that perf record gives by default. Told so, the
 * compiler makes a loop that is twice as fast. */
static const Event USUAL = {
    .ip_at = 8, .tid_at = 16, .time_at = 24, .period_at = 32, .variable_at = 40};

static bool is_usual(const Store *store)
{
    const Event *event = store->events->list.items;
    return store->events->list.size == 1 && store->big_endian == HOST_IS_BIG_ENDIAN &&
           store_can_leave(store, event) && !event->has_tail && event->ip_at == USUAL.ip_at &&
           event->tid_at == USUAL.tid_at && event->time_at == USUAL.time_at &&
           event->period_at == USUAL.period_at && event->variable_at == USUAL.variable_at;
}

static __attribute__((noinline)) void take_usual_run(Walk *walk, Cursor *records, size_t left)
{
    static const Events events = {.list = {(Event *)&USUAL, .size = 1}};
    static const Store store = {.events = &events};
    take_run(walk, records, left, &store, HOST_IS_BIG_ENDIAN);
}

static __attribute__((noinline)) void take_any_run(Walk *walk, Cursor *records, size_t left)
{
    take_run(walk, records, left, walk->store, records->big_endian);
}

/* As take_run, with the kernel's other records too. It clears *is_plain at anything else. */
static bool take_part(Task *task, Walk *walk, Cursor *records, size_t left, bool *is_plain)
{
    for (;;) {
        (is_usual(walk->store) ? take_usual_run : take_any_run)(walk, records, left);
        if (records->left <= left)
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
    (void)worker;
    Digests *digests = context;
    Digest *digest = &digests->items[index];
    size_t piece_size = digests->records.left / digests->size / 8 * 8;
    Cursor rest = cursor_from(digests->records, index * piece_size);
    size_t left = index + 1 < digests->size ? rest.left - piece_size : 0;
    CLEANUP(walk_destroy) Walk walk = {digests->store, digest, .bundles = TABLE_OF(Bundle)};
    TRY(table_reserve(task, &walk.bundles, MAX_BUNDLES));
    digest->first_time = UINT64_MAX;
    find_start(digests->store, &rest);
    Cursor whole = rest;
    for (bool is_plain = true; is_plain && rest.left > left;) {
        Cursor part = rest;
        TRY(take_part(task, &walk, &rest, rest.left - MIN(PART_SIZE, rest.left - left), &is_plain));
        part.left -= rest.left;
        TRY(vec_push(task, &digest->parts, part) && task_poll(task));
        /* A fault maps its neighbours too, so some of the last part has come back. */
        size_t back = MIN((size_t)(part.at - digests->records.at), PART_SIZE);
        if (digests->release)
            release_pages(part.at - back, back + part.left);
    }
    digest->bytes = cursor_take(&whole, whole.left - rest.left);
    TRY(walk.is_too_varied || vec_reserve(task, &digest->bundles, walk.bundles.size));
    for (size_t position = 0; !walk.is_too_varied && position < TABLE_SIZE; position++) {
        const Bundle *bundle = table_at(&walk.bundles, position);
        TRY(!bundle || vec_push(task, &digest->bundles, *bundle));
    }
    return task_advance(task, digest->bytes.left);
}

static size_t event_facts(const Events *events)
{
    return events->list.size + events->ids_read;
}

bool digests_make(Task *task, Digests *digests, const Store *store, Cursor records, bool release)
{
    size_t count = MIN(records.left / SMALLEST_PIECE, MAX_DIGESTS);
    if (count < 2 || store->keep_chains || !store->events->in_use)
        return true;
    *digests = (Digests){.size = count,
                         .store = store,
                         .records = records,
                         .release = release,
                         .event_facts = event_facts(store->events)};
    return run_jobs(task, make_digest, digests, count, worker_count());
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
    TRY(!digest->bundles.size || vec_push(task, &store->summaries, summary));
    digest->bundles.items = digest->bundles.size ? NULL : digest->bundles.items;
    store->sample_count += digest->sample_count;
    store->first_time = MIN(store->first_time, digest->first_time);
    return true;
}
