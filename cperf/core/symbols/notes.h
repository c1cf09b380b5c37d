/* What a file's symbol table says that nm doesn't print: types, sections and source files. */
#pragma once

#include "base/table.h"
#include "elf/elf.h"
#include "symbols/symbol_table.h"

/* The symbols for which a type or a section matters. All zeros may be destroyed. */
typedef struct {
    Table noted;         /* functions without a size; in a module, all that is in .text */
    Table thread_locals; /* whose values are offsets, which can pass for addresses */
    uint64_t last_offset;
    bool has_functions;
} Notes;

/* `symbols` may be NULL. */
bool notes_take(Task *task, Notes *notes, const Elf *elf, const Section *symbols);
void notes_destroy(Notes *notes);
/* Corrects nm's symbols, from `first` on. `elf` is the file with the code. */
void notes_apply(const Notes *notes, const Elf *elf, Symbols *symbols, size_t first);

/* Fills the table's `statics`. */
bool note_statics(Task *task, const Elf *elf, const Section *symbols, SymbolTable *table);
