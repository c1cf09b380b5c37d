/* Keeps samples from the first pass over a recording for the second.
 *
 * Samples in a mapped file stay there, and are decoded in the second pass. The others are decoded
 * at once and spooled: those from a pipe or from zstd, and those that mean something only in file
 * order. Either way they come back in parts, which threads can read side by side. */
#pragma once

#include "base/spool.h"
#include "perfdata/features.h"
#include "perfdata/user_state.h"

enum { PART_SIZE = 2 << 20 };

typedef struct {
    Cursor bytes;
    bool spooled; /* Samples and their chains, and not records */
    bool release; /* whether its pages should go once it has been read */
} Part;

/* Samples that differ only in time and period. */
typedef struct {
    Key key;
    uint64_t samples;
    uint64_t period;
    uint64_t first_time;
    uint64_t last_time;
    uint64_t pid;
    uint64_t unused; /* fills a cache line */
} Bundle;

typedef VEC(Bundle) Bundles;

static inline Key bundle_key(const Sample *sample)
{
    return key_of(sample->ip, (uint64_t)sample->tid << 32 | sample->event << 8 | sample->mode);
}

/* Its first sample, with the period of them all. */
static inline Sample bundle_sample(const Bundle *bundle)
{
    uint64_t tag = key_tag(bundle->key);
    return (Sample){bundle->first_time,    bundle->key.value,         bundle->period,
                    (uint32_t)bundle->pid, (uint32_t)(tag >> 32),     (uint32_t)tag >> 8,
                    .mode = (uint8_t)tag,  .when = bundle->first_time};
}

/* The samples of some parts, as bundles. The second pass reads these in place of the parts, unless
 * a map or a thread's name changed during one of the bundles. */
typedef struct {
    Bundles bundles;
    size_t first_part;
    size_t part_count;
} Summary;

typedef struct {
    const Events *events;
    const Features *features;
    bool keep_chains;
    bool wants_branches;
    bool keep_details; /* may be set before the first pass */
    bool big_endian;
    bool is_pipe;
    size_t min_piece_size; /* of the prescan: a power of two, which only a fuzzer changes */
    VEC(Part) parts;
    uint64_t size; /* of the parts, once it is finished */
    VEC(Summary) summaries;
    size_t bundle_count;
    uint64_t sample_count; /* in the parts, as the first pass found them */
    uint64_t first_time;   /* UINT64_MAX if no sample has a time */

    Spool spool;
    VEC(size_t) spooled_part_sizes;
    DumpPacker packer;
    Table counter_values;         /* of NumberEntry: the last value of each counter */
    VEC(struct Reading) backward; /* readings of counters that came newest first */
    Buffer backward_chains;
    Table deferred; /* of NumberEntry: offsets in deferred_spool */
    Spool deferred_spool;
    Cursor deferred_chains;
} Store;

Store store_create(const Events *events, const Features *features, const char *temp_folder,
                   bool keep_chains);
void store_destroy(Store *store);

static inline bool store_keeps_branches(const Store *store)
{
    return store->wants_branches && store->events->has_branches;
}

/* Whether samples come back with their chains and what follows those. */
static inline bool store_keeps_tails(const Store *store)
{
    return store->keep_chains || store_keeps_branches(store);
}

/* Whether samples of this event can be left in a mapped file. */
static inline bool store_can_leave(const Store *store, const Event *event)
{
    return event->time_at && !store->events->maps_are_untimed &&
           !(event->sample_type & SAMPLE_READ) && !event->is_bpf_output;
}

/* `records` start at a record, and hold samples that were left there. */
bool store_add_part(Task *task, Store *store, Cursor records, bool release);
/* `clock` stands in for the time if the sample or the maps have none. */
bool store_add_sample(Task *task, Store *store, const Event *event, Cursor record, uint64_t clock,
                      uint64_t offset);
bool store_add_deferred_chain(Task *task, Store *store, const Record *record);
bool store_finish(Task *task, Store *store);

/* Decodes up to `capacity` samples, and moves `part` past them. Returns 0 at its end. */
size_t store_read(const Store *store, Part *part, Sample *samples, size_t capacity);
/* The registers and stack dump of a sample that was read with its chain. */
UserState store_user_state(const Store *store, const Sample *sample);
/* The entries of its branch stack, likewise. */
Cursor store_branch_stack(const Store *store, const Sample *sample);
/* The user part of a chain that ends in CHAIN_USER_DEFERRED; empty if it never came. */
Cursor store_deferred_chain(const Store *store, uint32_t tid, uint64_t cookie);
