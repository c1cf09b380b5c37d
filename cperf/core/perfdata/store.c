#include "perfdata/store.h"

#include "base/sort.h"
#include "perfdata/branch_stack.h"
#include "perfdata/off_cpu.h"

#include <inttypes.h>

/* A sample whose period is still a counter's running total. */
typedef struct Reading {
    Sample sample;
    Key counter;
    size_t chain_at; /* in backward_chains, where the rest follows it */
} Reading;

enum { SPOOLED_SIZE = offsetof(Sample, chain) };

Store store_create(const Events *events, const Features *features, const char *temp_folder,
                   bool keep_chains)
{
    return (Store){
        .events = events,
        .features = features,
        .keep_chains = keep_chains,
        .min_piece_size = 2 * (size_t)PART_SIZE,
        .first_time = UINT64_MAX,
        .spool = spool_create(temp_folder),
        .counter_values = TABLE_OF(NumberEntry),
        .deferred = TABLE_OF(NumberEntry),
        .deferred_spool = spool_create(temp_folder),
    };
}

void store_destroy(Store *store)
{
    free(store->parts.items);
    FOR_EACH (summary, store->summaries)
        free(summary->bundles.items);
    free(store->summaries.items);
    spool_destroy(&store->spool);
    free(store->spooled_part_sizes.items);
    dump_packer_destroy(&store->packer);
    table_destroy(&store->counter_values);
    free(store->backward.items);
    free(store->backward_chains.items);
    table_destroy(&store->deferred);
    spool_destroy(&store->deferred_spool);
}

bool store_add_part(Task *task, Store *store, Cursor records, bool release)
{
    return vec_push(task, &store->parts, (Part){records, .release = release});
}

UserState store_user_state(const Store *store, const Sample *sample)
{
    return user_state_decode(&store->events->list.items[sample->rest.event], store->features->arch,
                             store->big_endian, sample->rest);
}

HOT_INLINE void decode_details(const Event *event, Cursor record, SampleDetails *details)
{
    const uint8_t *at = record.at;
    bool big = record.big_endian;
    details->data_address = event->data_address_at ? load_u64(at + event->data_address_at, big) : 0;
    details->cpu = event->cpu_at ? load_u32(at + event->cpu_at, big) : NO_CPU;
    details->weight = 0;
    SampleTail tail;
    if (event->sample_type & SAMPLE_ANY_WEIGHT && sample_tail(event, record, &tail))
        details->weight = user_state_weight_after(event, tail.rest);
}

Cursor store_branch_stack(const Store *store, const Sample *sample)
{
    Cursor rest = {sample->rest.at, sample->rest.size, store->big_endian, false};
    return take_branch_stack(&store->events->list.items[sample->rest.event], sample->rest.is_packed,
                             &rest);
}

static bool spool_bytes(Task *task, Store *store, const void *bytes, size_t size)
{
    store->spooled_part_sizes.items[store->spooled_part_sizes.size - 1] += size;
    return size == 0 || spool_append(task, &store->spool, bytes, size);
}

static bool spool_rest(Task *task, Store *store, const Sample *sample, size_t part_size)
{
    Buffer *packed = &store->packer.packed;
    const Event *event = &store->events->list.items[sample->rest.event];
    bool is_wanted = event_has_call_stack(event) ? store->keep_chains : store->wants_branches;
    Cursor branches = is_wanted ? store_branch_stack(store, sample) : (Cursor){0};
    uint32_t size = (uint32_t)branches.left;
    size_t size_field = event->sample_type & SAMPLE_BRANCH_STACK ? sizeof size : 0;
    UserState state = store->keep_chains ? store_user_state(store, sample) : (UserState){0};
    TRY(dump_pack(task, &store->packer, &state,
                  part_size + sizeof(SampleRest) + size_field + size));
    SampleRest rest = {NULL, (uint32_t)(size_field + size + packed->size), sample->rest.event,
                       .is_packed = true};
    return spool_bytes(task, store, &rest, sizeof rest) &&
           spool_bytes(task, store, &size, size_field) &&
           spool_bytes(task, store, branches.at, size) &&
           spool_bytes(task, store, packed->items, packed->size);
}

static bool spool_sample(Task *task, Store *store, const Sample *sample)
{
    __typeof__(store->spooled_part_sizes) *sizes = &store->spooled_part_sizes;
    if (sizes->size == 0 || sizes->items[sizes->size - 1] >= PART_SIZE) {
        TRY(vec_push(task, sizes, 0));
        dump_packer_forget(&store->packer);
    }
    store->sample_count++;
    TRY(spool_bytes(task, store, sample, SPOOLED_SIZE));
    if (store->keep_details)
        TRY(spool_bytes(task, store, &sample->details, sizeof sample->details));
    TRY(spool_bytes(task, store, sample->chain, (size_t)sample->chain_size * 8));
    return !store_keeps_tails(store) ||
           spool_rest(task, store, sample, sizes->items[sizes->size - 1]);
}

/* A reading counts for its counter's increase. One that went down has been reset. */
static bool spool_reading(Task *task, Store *store, Reading reading)
{
    NumberEntry *last = table_insert(task, &store->counter_values, reading.counter);
    TRY(last);
    uint64_t value = reading.sample.period;
    reading.sample.period -= value >= last->number ? last->number : 0;
    last->number = value;
    return reading.sample.period == 0 || spool_sample(task, store, &reading.sample);
}

static bool add_readings(Task *task, Store *store, const Event *leader, Reading reading,
                         SampleTail *tail, uint64_t offset)
{
    bool backward = leader->flags & ATTR_WRITE_BACKWARD;
    reading.chain_at = store->backward_chains.size;
    if (backward) {
        const Sample *sample = &reading.sample;
        Buffer *kept = &store->backward_chains;
        TRY(buffer_append(task, kept, sample->chain, (size_t)sample->chain_size * 8));
        TRY(buffer_append(task, kept, sample->rest.at, sample->rest.size));
    }
    while (tail->counters.left) {
        Cursor counter = cursor_take(&tail->counters, tail->counter_size);
        Cursor id_field = cursor_from(counter, tail->counter_id_at);
        uint64_t id = cursor_u64(&id_field);
        const Event *event =
            store->events->list.size == 1 ? leader : events_find(store->events, id);
        if (!event)
            return fail_at(task, offset, "a sample reads counter %" PRIu64 ", which no event has",
                           id);
        reading.sample.event = events_index(store->events, event);
        reading.sample.period = cursor_u64(&counter);
        /* Inherited counters run separately in each thread. */
        reading.counter = key_of(id, event->flags & ATTR_INHERIT ? reading.sample.tid : 0);
        if (backward)
            TRY(vec_push(task, &store->backward, reading));
        else
            TRY(spool_reading(task, store, reading));
    }
    return true;
}

bool store_add_sample(Task *task, Store *store, const Event *event, Cursor record, uint64_t clock,
                      uint64_t offset)
{
    Sample sample = {0};
    sample_decode(event, events_index(store->events, event), record, &sample);
    if (store->keep_details)
        decode_details(event, record, &sample.details);
    if (!event->time_at || store->events->maps_are_untimed) {
        sample.estimated = true;
        sample.when = clock;
    }
    bool has_readings = event->sample_type & SAMPLE_READ && event->read_format & READ_ID;
    SampleTail tail = {0};
    if (has_readings || store_keeps_tails(store) || event->is_bpf_output)
        sample_tail(event, record, &tail);
    if (event->is_bpf_output)
        TRY(off_cpu_decode(task, event, &sample, &tail, offset));
    if (store_keeps_tails(store))
        sample_set_tail(&sample, &tail);
    if (has_readings)
        return add_readings(task, store, event, (Reading){.sample = sample}, &tail, offset);
    return spool_sample(task, store, &sample);
}

bool store_add_deferred_chain(Task *task, Store *store, const Record *record)
{
    if (!store->keep_chains)
        return true;
    Spool *spool = &store->deferred_spool;
    NumberEntry *entry = table_insert(task, &store->deferred, key_of(record->cookie, record->tid));
    TRY(entry);
    entry->number = spool->written + spool->pending.size;
    uint64_t size = record->chain.left;
    return spool_append(task, spool, &size, sizeof size) &&
           spool_append(task, spool, record->chain.at, record->chain.left);
}

Cursor store_deferred_chain(const Store *store, uint32_t tid, uint64_t cookie)
{
    const NumberEntry *entry = table_find(&store->deferred, key_of(cookie, tid));
    Cursor kept = cursor_from(store->deferred_chains, entry ? entry->number : UINT64_MAX);
    kept.big_endian = HOST_IS_BIG_ENDIAN;
    Cursor chain = cursor_take(&kept, cursor_u64(&kept));
    chain.big_endian = store->big_endian;
    return chain;
}

/* Reversing comes first, so that readings without times end up oldest first too. */
static bool spool_backward_readings(Task *task, Store *store)
{
    Reading *readings = store->backward.items;
    for (size_t i = 0, count = store->backward.size; i < count / 2; i++) {
        Reading newer = readings[i];
        readings[i] = readings[count - 1 - i];
        readings[count - 1 - i] = newer;
    }
    TRY(vec_sort(task, &store->backward));
    FOR_EACH (reading, store->backward) {
        Sample *sample = &reading->sample;
        if (store->backward_chains.size) {
            sample->chain = (uint8_t *)store->backward_chains.items + reading->chain_at;
            sample->rest.at = sample->chain + (size_t)sample->chain_size * 8;
        }
        TRY(spool_reading(task, store, *reading));
    }
    return true;
}

bool store_finish(Task *task, Store *store)
{
    Cursor spooled;
    TRY(spool_backward_readings(task, store) && spool_finish(task, &store->spool, &spooled));
    FOR_EACH (size, store->spooled_part_sizes) {
        Part part = {cursor_take(&spooled, *size), true, .release = store->spool.mapping.size > 0};
        TRY(vec_push(task, &store->parts, part));
    }
    FOR_EACH (part, store->parts)
        store->size += part->bytes.left;
    return spool_finish(task, &store->deferred_spool, &store->deferred_chains);
}

static size_t read_spooled(const Store *store, Cursor *bytes, Sample *samples, size_t capacity)
{
    size_t count = 0;
    for (; count < capacity && bytes->left >= SPOOLED_SIZE; count++) {
        Sample *sample = &samples[count];
        memcpy(sample, cursor_take(bytes, SPOOLED_SIZE).at, SPOOLED_SIZE);
        if (store->keep_details)
            memcpy(&sample->details, cursor_take(bytes, sizeof(SampleDetails)).at,
                   sizeof(SampleDetails));
        sample_set_chain(sample, cursor_take(bytes, (uint64_t)sample->chain_size * 8));
        if (store_keeps_tails(store)) {
            memcpy(&sample->rest, cursor_take(bytes, sizeof(SampleRest)).at, sizeof(SampleRest));
            sample->rest.at = cursor_take(bytes, sample->rest.size).at;
        }
        if (store->events->has_bpf_output)
            off_cpu_order_ids(store->events, sample);
    }
    return count;
}

/* The first pass has checked these records, but a mapped file can change: so it trusts no size. */
HOT_INLINE size_t read_run(const Store *store, Cursor *records, bool big_endian,
                           Sample *restrict samples, size_t capacity)
{
    const Events *events = store->events;
    Cursor rest = {records->at, records->left, big_endian, false};
    size_t count = 0;
    size_t last_size = 0;
    for (Cursor record; count < capacity && (record = sample_at(rest, &last_size)).left;) {
        cursor_take(&rest, record.left);
        const Event *event = sample_event(events, record);
        if (!event || record.left < event->variable_at || !store_can_leave(store, event))
            continue;
        Sample *sample = &samples[count++];
        sample_decode(event, events_index(events, event), record, sample);
        if (store->keep_details)
            decode_details(event, record, &sample->details);
        if (store_keeps_tails(store)) {
            SampleTail tail;
            sample_tail(event, record, &tail);
            sample_set_tail(sample, &tail);
        }
    }
    cursor_take(records, records->left - rest.left);
    return count;
}

size_t store_read(const Store *store, Part *part, Sample *samples, size_t capacity)
{
    if (part->spooled)
        return read_spooled(store, &part->bytes, samples, capacity);
    Cursor *records = &part->bytes;
    size_t count = 0;
    RawRecord raw;
    while (count < capacity && record_peek(*records, store->is_pipe, &raw) == PEEK_WHOLE) {
        if (raw.type != RECORD_SAMPLE) {
            cursor_take(records, raw.bytes.left);
            cursor_take(records, raw.payload);
        } else if (records->big_endian) { /* Each byte order gets a loop of its own. */
            count += read_run(store, records, true, samples + count, capacity - count);
        } else {
            count += read_run(store, records, false, samples + count, capacity - count);
        }
    }
    return count;
}
