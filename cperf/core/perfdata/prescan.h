/* The prescan: most of the work of both passes over a large mapped file, done on all cores.
 *
 * Each thread guesses where a record starts in its piece of the file, checks the samples from there
 * on, and bundles like ones. The first pass takes a piece only if it arrives at that very byte, and
 * reads all else as usual: damage, unusual records, and pieces whose guess was wrong. */
#pragma once

#include "base/parallel.h"
#include "perfdata/store.h"

typedef struct {
    Cursor bytes;       /* whole records; empty if none were found */
    VEC(Cursor) parts;  /* the same, cut for the second pass */
    VEC(Cursor) others; /* the records that are not samples, still to be read */
    Bundles bundles;    /* of all its samples; none if they are too varied */
    uint64_t sample_count;
    uint64_t first_time;
} Piece;

enum { MAX_PIECES = 32 };

/* All zeros is one with no pieces. */
typedef struct {
    Piece items[MAX_PIECES];
    size_t size;
    const Store *store;
    Cursor records;
    bool release;
    size_t events_and_ids;       /* how many were known */
    Bundle *tables[MAX_WORKERS]; /* each worker's own, empty between pieces */
} Prescan;

/* It makes no pieces unless that is likely to pay. `records` start at a record. */
bool prescan_run(Task *task, Prescan *prescan, const Store *store, Cursor records, bool release);
void prescan_destroy(Prescan *prescan);

/* False once a record has told more of the events, which can change what a sample means. */
bool prescan_is_valid(const Prescan *prescan);
/* Moves a piece's samples to the store. */
bool prescan_store_piece(Task *task, const Prescan *prescan, Piece *piece, Store *store);
