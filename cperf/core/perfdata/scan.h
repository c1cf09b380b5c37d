/* The first pass: walks a run of records, a window at a time, and checks each one.
 *
 * Samples go to the store, and all else to the collector. A window may end anywhere, so the same
 * walk serves mapped files, pipes and decompressed data. */
#pragma once

#include "base/zstd.h"
#include "perfdata/collector.h"
#include "perfdata/prescan.h"

enum { WINDOW_SIZE = 256 << 10, MAX_DECOMPRESSED_RECORD = 256 << 20 };

/* The state of one run of records. */
typedef struct {
    Collector *collector;
    uint64_t offset;  /* in the file, of the next byte */
    uint64_t to_skip; /* what is left of a payload */
    bool mapped;      /* whether windows stay where they are until the second pass */
    bool release;     /* whether to let go of their pages in the meantime */

    size_t last_window_size;

    Zstd *zstd;
    Buffer decompressed;
    uint64_t decompressed_to_skip;
    uint64_t full_record_end; /* 0 unless the latest compressed record had no room to spare */
} Scan;

void scan_destroy(Scan *scan);

/* Moves `window` past its whole records. What is left must start the next window. */
bool scan_window(Task *task, Scan *scan, Cursor *window);
/* The same for all that is left of a mapped file, whose windows it chooses. */
bool scan_mapping(Task *task, Scan *scan, Cursor *rest);
/* Checks that nothing is left over. */
bool scan_end(Task *task, const Scan *scan, size_t bytes_left);
