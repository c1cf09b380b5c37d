/* A cache in front of spaces_find, for one thread: a sample is mostly near an earlier one. */
#pragma once

#include "maps/spaces.h"
#include "perfdata/samples.h"

enum { PLACE_CACHE_BITS = 10 };

typedef struct {
    const Spaces *spaces;
    struct {
        uint64_t owner; /* 0 while empty */
        Place place;
    } lines[1 << PLACE_CACHE_BITS];
    Place uncached;
} Places;

/* Finds an address of the sample's process, as seen in `mode`. */
static inline const Place *places_find(Places *places, const Sample *sample, unsigned mode,
                                       uint64_t address)
{
    /* The code of guests and hypervisors has no maps here. */
    uint64_t pid = mode == MODE_KERNEL ? KERNEL_PID
                   : mode > MODE_USER  ? KERNEL_PID + 1
                                       : sample->pid;
    if (__builtin_expect(sample_is_timeless(sample), false)) {
        places->uncached = spaces_find_timeless(places->spaces, pid, address, sample->ip);
        return &places->uncached;
    }
    uint64_t owner = pid << 2 | (uint64_t)sample->estimated << 1 | 1;
    size_t index =
        ((address >> 12) + (owner << 20)) * 0x9e3779b97f4a7c15U >> (64 - PLACE_CACHE_BITS);
    Place *place = &places->lines[index].place;
    if (__builtin_expect(places->lines[index].owner != owner || address < place->first ||
                             address > place->last || sample->when < place->from ||
                             sample->when > place->until,
                         false)) {
        places->lines[index].owner = owner;
        *place = spaces_find(places->spaces, pid, address, sample->when, sample->estimated);
    }
    return place;
}

/* Where an address is: an image, and an offset into it. */
typedef struct {
    uint64_t offset;
    uint32_t image;
} ImageOffset;

HOT_INLINE ImageOffset places_locate(Places *places, const Sample *sample, unsigned mode,
                                     uint64_t address)
{
    const Place *place = places_find(places, sample, mode, address);
    return (ImageOffset){address + place->bias, place->image};
}
