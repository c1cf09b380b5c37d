/* Slices: a small ELF file with only some functions' code, each at its real address.
 *
 * objdump reads and sorts a binary's whole symbol table each time it runs. A slice has one symbol,
 * at address 0, so objdump is quick, and still marks each address that it would have labelled. */
#pragma once

#include "elf/writer.h"
#include "listing/objdump.h"

enum { MAX_SLICE_FUNCTIONS = 500 };

/* Function n of a slice is the section with this name followed by n in hex. */
#define SLICE_SECTION ".cperf."

/* Whether a slice gives the text that objdump would give for the real file. */
bool slice_can_show(const Listing *listing);
/* Listings with the same number can be in one batch. */
uint64_t slice_group(const Listing *listing);
/* The file belongs to `writer`, which the caller destroys. */
bool slice_write(Task *task, ElfWriter *writer, const Batch *batch, Cursor *slice);
