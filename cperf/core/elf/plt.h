/* Names for the GOT's slots and the PLT's stubs, which no symbol table has.
 *
 * A stub is named after the slot that it jumps through. GNU nm can do this with --synthetic, but
 * that doubles its time on a large library, and llvm-nm can't. */
#pragma once

#include "elf/elf.h"
#include "symbols/symbol_table.h"

typedef struct {
    uint64_t stub;
    uint64_t resolver;
} IndirectStub;

/* The stubs of ifuncs, which take the name of the function that chooses among their variants. */
typedef VEC(IndirectStub) IndirectStubs;

bool section_is_plt(const Section *section);

/* Fills the table's slots, and adds the stubs to `symbols`. Its sections must be set. */
bool plt_read(Task *task, const Elf *elf, SymbolTable *table, Symbols *symbols,
              IndirectStubs *indirect);
/* For after symbol_table_fill. */
void plt_name_indirect(SymbolTable *table, const IndirectStubs *indirect);
