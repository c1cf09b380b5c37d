/* Function bounds from .eh_frame, which even a stripped binary keeps for unwinding. */
#pragma once

#include "elf/elf.h"

/* From `start` up to, and not including, `end`. */
typedef struct {
    uint64_t start;
    uint64_t end;
} Extent;

static inline Extent extent_of(uint64_t address, uint64_t size)
{
    return (Extent){address, address + MIN(size, ~address)};
}

static inline bool extent_holds(Extent extent, uint64_t address)
{
    return extent.start <= address && address < extent.end;
}

/* Bytes that have an address. */
typedef struct {
    Cursor bytes;
    uint64_t address;
} Region;

/* A file's frame descriptions, in address order. All zeros is none. */
typedef struct {
    bool wide;
    size_t count;
    Region entries;
    Region header;      /* .eh_frame_hdr, where the linker has sorted them */
    VEC(Extent) walked; /* in its place, if there is none */
} EhFrame;

/* It points into the file. Damage is no error: it leaves fewer frames, or empty ones. */
bool eh_frame_open(Task *task, EhFrame *frames, const Elf *elf);
void eh_frame_destroy(EhFrame *frames);

/* The code of the frame that holds an address. It is empty if there is none. */
Extent eh_frame_around(const EhFrame *frames, uint64_t address);
/* Where the first frame after an address starts, or UINT64_MAX. */
uint64_t eh_frame_next_start(const EhFrame *frames, uint64_t address);
