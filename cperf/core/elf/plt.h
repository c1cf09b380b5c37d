/* Names for the GOT's slots and the PLT's stubs, which no symbol table has.
 *
 * A stub is named after the slot that it jumps through. GNU nm can do this with --synthetic, but
 * that doubles its time on a large library, and llvm-nm can't. */
#pragma once

#include "elf/symbols.h"

/* The stub of an ifunc should take the name of the function that chooses among its variants. */
typedef struct {
    size_t stub; /* an index */
    uint64_t resolver;
} IndirectStub;

typedef struct {
    Symbols slots; /* sorted, and named after what they point to */
    Symbols stubs;
    VEC(IndirectStub) indirect;
} Plt;

bool section_is_plt(const Section *section);

/* The names go in the arena. */
bool plt_read(Task *task, const Elf *elf, Arena *arena, Plt *plt);
void plt_destroy(Plt *plt);
