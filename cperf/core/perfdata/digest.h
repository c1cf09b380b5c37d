/* A head start for both passes over a large mapped file, made on all cores.
 *
 * Each thread guesses where a record starts in its piece of the file, checks the samples from there
 * on, and bundles like ones. The first pass takes a digest only if it arrives at that very byte,
 * and reads all else as usual: damage, unusual records, and pieces whose guess was wrong. */
#pragma once

#include "base/parallel.h"
#include "perfdata/store.h"

typedef struct {
    Cursor bytes;       /* whole records; empty if the piece was no good */
    VEC(Cursor) parts;  /* the same, cut for the second pass */
    VEC(Cursor) others; /* the records that are not samples, still to be read */
    Bundles bundles;    /* of all its samples; none if they are too varied */
    uint64_t sample_count;
    uint64_t first_time;
} Digest;

enum { MAX_DIGESTS = 32 };

/* All zeros is none. */
typedef struct {
    Digest items[MAX_DIGESTS];
    size_t size;
    const Store *store;
    Cursor records;
    bool release;
    size_t event_facts;          /* how many were known */
    Bundle *tables[MAX_WORKERS]; /* each worker's own, empty between pieces */
} Digests;

/* It makes none unless that is likely to pay. `records` start at a record. */
bool digests_make(Task *task, Digests *digests, const Store *store, Cursor records, bool release);
void digests_destroy(Digests *digests);

/* False once a record has told more of the events, which can change what a sample means. */
bool digests_still_hold(const Digests *digests);
/* Moves a digest's samples to the store. */
bool digest_store(Task *task, const Digests *digests, Digest *digest, Store *store);
