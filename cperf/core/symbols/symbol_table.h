/* A binary's functions and other names, by address. It doesn't change once it is built, so threads
 * and profiles can share it. */
#pragma once

#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "elf/arch.h"
#include "elf/eh_frame.h"
#include "elf/plt.h"

#include <pthread.h>

/* What it takes to read the entries of an ELF file's symbol table. All zeros is none. */
typedef struct {
    ElfSymbols symbols;
    uint8_t *section_roles; /* a SectionRole for each section */
    size_t section_count;
    Region descriptors; /* of functions, in the first 64-bit PowerPC ABI */
} SymbolEntries;

/* The answers that units_find has given, each of which took a pass over all the entries. */
typedef struct {
    pthread_mutex_t lock;
    Table numbers; /* of NumberEntry: by address and family, the entry of a function's unit, or 0 */
} KnownUnits;

typedef struct {
    atomic_size_t references;
    /* A source lists all its symbols here, sorted; or else it has an index of its entries. */
    Symbols functions;
    Symbols data;
    struct AddressIndex *index;
    SymbolEntries entries;
    bool is_full;         /* as opposed to the exports of a stripped file */
    const char *embedded; /* what else in a stripped file gave names, or NULL */
    const char *damage;   /* why such a list could not be read, or NULL */

    const Arch *arch;
    Symbols sections;
    EhFrame frames; /* which stand in where there is no function */
    Plt plt;
    Symbols marks;   /* mapping symbols: ARM, Thumb or data from here on */
    Symbols modules; /* of a kallsyms: each one's first function */
    /* Symbols that others are relative to; 0 if absent. */
    uint64_t text;
    uint64_t stext;
    uint64_t etext; /* only from a kallsyms, like the next */
    uint64_t edata;
    uint64_t global_pointer;

    KnownUnits *known_units; /* the one part that changes, under its lock */

    const char *list_path; /* of a kallsyms, a JIT map or a jitdump */
    Text listing;          /* the text that listed names point into */
    Mapping mappings[2];   /* the binary and its debug file, unless the arena has copies */
    Arena arena;
} SymbolTable;

SymbolTable *symbol_table_create(Task *task);
SymbolTable *symbol_table_share(SymbolTable *table);
/* Drops a reference, if there is one. */
void symbol_table_release(SymbolTable **reference);

/* Notes `_text` and the other symbols that the table keeps by name. */
void note_special_symbol(SymbolTable *table, const Symbol *symbol);
/* Takes out what is no symbol of code or data, but a mapping symbol or an assembler's label. It
 * sets `symbol->name` to NULL for those. */
bool symbol_table_sift(Task *task, SymbolTable *table, Symbol *symbol);
/* Takes all of a source's symbols, in any order, and leaves `all` empty. The sections, frames and
 * PLT must be there already, if there are any. */
bool symbol_table_fill(Task *task, SymbolTable *table, Symbols *all);

/* A question about an address, and its answer. */
typedef struct {
    uint64_t address;
    Symbol symbol;
} SymbolQuery;

typedef enum {
    FIND_FUNCTION, /* the innermost function there */
    FIND_LABEL,    /* what a listing calls the address: any symbol at or before it */
    FIND_EXTENT,   /* a range, with no name, that holds every function around the address */
} QueryKind;

/* Answers many questions at once. The names last as long as both the table and the arena do. */
bool symbol_table_find(Task *task, const SymbolTable *table, QueryKind kind, SymbolQuery *queries,
                       size_t count, Arena *arena);

/* A symbol's name as users see it, given the demangled form of `symbol->name`. */
const char *symbol_shown_name(Task *task, Arena *arena, const Symbol *symbol,
                              const char *demangled);
