/* The frame descriptions in .eh_frame, which even a stripped binary keeps, or in .debug_frame.
 * They give functions' bounds, and the programs that unwind/cfi.h runs. */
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

/* One frame description, with what its common entry says. */
typedef struct {
    Extent code;
    Cursor programs[2]; /* the common entry's, then its own */
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_register;
    unsigned encoding; /* of addresses */
    bool has_augmentation;
    bool is_signal_frame;
} FrameDescription;

typedef struct {
    uint64_t start;
    uint64_t position; /* of its entry */
} FrameStart;

/* A file's frame descriptions, in address order. All zeros is none. */
typedef struct {
    bool wide;
    bool is_debug_frame;
    size_t count;
    Region entries;
    Region header;          /* .eh_frame_hdr, where the linker has sorted them */
    VEC(FrameStart) walked; /* in its place, if there is none */
} EhFrame;

/* It points into the file. Damage is no error: it leaves fewer frames, or empty ones. */
bool eh_frame_open(Task *task, EhFrame *frames, const Elf *elf);
/* The same for the contents of .debug_frame. */
bool debug_frame_open(Task *task, EhFrame *frames, bool wide, Cursor contents);
void eh_frame_destroy(EhFrame *frames);

/* The frame that holds an address. Its code is empty if there is none. */
FrameDescription eh_frame_describe(const EhFrame *frames, uint64_t address);

static inline Extent eh_frame_around(const EhFrame *frames, uint64_t address)
{
    return eh_frame_describe(frames, address).code;
}

/* Where the first frame after an address starts, or UINT64_MAX. */
uint64_t eh_frame_next_start(const EhFrame *frames, uint64_t address);
