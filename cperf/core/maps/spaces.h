/* Address spaces: which image a process had at an address, at any time of the recording. */
#pragma once

#include "base/overlay.h"
#include "maps/history.h"

/* An answer, with the addresses and times (all inclusive) for which it holds. */
typedef struct {
    uint64_t first;
    uint64_t last;
    uint64_t from;
    uint64_t until;
    uint64_t bias; /* from an address to an offset into the image */
    uint32_t image;
    bool is_code;
} Place;

typedef struct {
    const History *history;
    Table processes;
    Arena arena;
} Spaces;

/* All zeros may be destroyed too. */
bool spaces_build(Task *task, Spaces *spaces, const History *history);
void spaces_destroy(Spaces *spaces);

/* With an `estimated` time, an address that had no map then takes the one nearest in time. */
Place spaces_find(const Spaces *spaces, uint64_t pid, uint64_t address, uint64_t time,
                  bool estimated);
/* For a sample that could be from any time at which its `ip` was mapped. The address has a map only
 * if that is the same at all such times. The place's ranges are not set. */
Place spaces_find_timeless(const Spaces *spaces, uint64_t pid, uint64_t address, uint64_t ip);
