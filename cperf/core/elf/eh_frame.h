/* Function bounds from .eh_frame, which even a stripped binary keeps for unwinding. */
#pragma once

#include "elf/elf.h"
#include "symbols/symbol_table.h"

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

/* A file's frames, in address order. It points into the file. All zeros may be destroyed. */
typedef struct {
    const Elf *elf;
    size_t count;
    Region entries;
    Region header;      /* .eh_frame_hdr, where the linker has sorted them */
    VEC(Extent) walked; /* in its place, if there is none */
    /* The latest common entry, which most frames share. */
    uint64_t common_at;
    unsigned encoding;
} FrameIndex;

/* Damage is no error: it leaves fewer frames, or empty ones. */
bool frame_index_open(Task *task, FrameIndex *index, const Elf *elf);
void frame_index_destroy(FrameIndex *index);

/* A frame never reaches past the start of the next. `number` is below `count`. */
Extent frame_index_at(FrameIndex *index, size_t number);
/* How many frames start at or before an address. */
size_t frame_index_count_up_to(const FrameIndex *index, uint64_t address);

/* Adds a SYMBOL_FRAME for each of a file's frames. */
bool eh_frame_read(Task *task, const Elf *elf, Symbols *symbols);
