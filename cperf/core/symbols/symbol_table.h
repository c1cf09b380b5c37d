/* A binary's functions and other names, by address. It doesn't change once it is built, so threads
 * and profiles can share it. */
#pragma once

#include "base/overlay.h"
#include "base/text.h"

typedef enum {
    SYMBOL_CODE,
    SYMBOL_STUB,  /* of the PLT: shown as name@plt */
    SYMBOL_FRAME, /* known only from .eh_frame: shown as sub_<address> */
    SYMBOL_DATA,
    SYMBOL_MARK, /* a mapping symbol: ARM, Thumb or data from here on */
} SymbolKind;

typedef struct {
    uint64_t address;
    uint64_t size;
    const char *name; /* still mangled */
    uint32_t outer;   /* of a function: the index, plus one, of one that it starts inside */
    uint8_t kind;
    /* These choose between aliases. */
    int8_t version; /* 1 for the default version, -1 for another, 0 for none */
    bool weak;
    bool global : 1;
    bool indirect : 1; /* an ifunc, whose address is that of its resolver */
    bool typed : 1;    /* Set only for symbols without a size. */
} Symbol;

typedef VEC(Symbol) Symbols;

typedef struct {
    atomic_size_t references;
    Symbols functions;
    Symbols frames; /* which stand in where there is no function */
    Symbols data;
    Symbols slots; /* of the GOT, by the name of what they point to */
    Symbols marks;
    Symbols sections;
    Symbols statics; /* by their source file's name, with its number for a size */
    Symbols modules; /* of a kallsyms: each one's first function */
    bool is_full;    /* as opposed to the exports of a stripped file */
    /* If set, functions overlap in any way, and are ranked by their order. */
    Overlay *overlay;
    /* Symbols that others are relative to; 0 if absent. */
    uint64_t text;
    uint64_t stext;
    uint64_t etext; /* only from a kallsyms, like the next */
    uint64_t edata;
    uint64_t global_pointer;

    const char *list_path; /* of a kallsyms or JIT map */
    Text listing;          /* the text that most names point into */
    Arena arena;
} SymbolTable;

SymbolTable *symbol_table_create(Task *task);
SymbolTable *symbol_table_share(SymbolTable *table);
/* Drops a reference, if there is one. */
void symbol_table_release(SymbolTable **reference);

/* Sorts the frames, and keeps those that lie in code. `sections` must be set. */
bool symbol_table_sort_frames(Task *task, SymbolTable *table);
/* Moves symbols of all other kinds into the table: aliases become one, and functions without a size
 * get one where that is safe. `sections`, `frames` and `is_full` must be set. Without sections,
 * there is no check that code lies in one. */
bool symbol_table_fill(Task *task, SymbolTable *table, Symbols *all);

/* The innermost function at an address, or NULL. */
const Symbol *symbol_table_function(const SymbolTable *table, uint64_t address);
/* A number that no other function of the table has. */
static inline size_t symbol_table_number(const SymbolTable *table, const Symbol *function)
{
    return function->kind == SYMBOL_FRAME
               ? table->functions.size + (size_t)(function - table->frames.items)
               : (size_t)(function - table->functions.items);
}
/* What a listing calls an address: a symbol at or before it, or NULL. */
const Symbol *symbol_table_label(const SymbolTable *table, uint64_t address);
/* The last of some sorted symbols that starts at or before an address, or NULL. */
const Symbol *symbol_before(const Symbols *symbols, uint64_t address);

/* Its name as users see it, given the demangled form of `symbol->name`. */
const char *symbol_shown_name(Task *task, Arena *arena, const Symbol *symbol,
                              const char *demangled);
