/* A binary's functions and other names, by address. It doesn't change once it is built, so threads
 * and profiles can share it. */
#pragma once

#include "base/overlay.h"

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
    Symbols data;
    Symbols slots; /* of the GOT, by the name of what they point to */
    Symbols marks;
    Symbols sections;
    Symbols statics; /* by their source file's name, with its number for a size */
    Symbols modules; /* of a kallsyms: each one's first function */
    bool is_full;    /* as opposed to the exports of a stripped file */
    bool has_frames; /* from .eh_frame, to bound the functions that have no names */
    /* If set, functions overlap in any way, and are ranked by their order. */
    Overlay *overlay;
    /* Symbols that others are relative to; 0 if absent. */
    uint64_t text;
    uint64_t stext;
    uint64_t global_pointer;

    const char *list_path; /* of a kallsyms or JIT map */
    Buffer listing;        /* the text that most names point into */
    Arena arena;
} SymbolTable;

SymbolTable *symbol_table_create(Task *task);
SymbolTable *symbol_table_share(SymbolTable *table);
/* Drops a reference, if there is one. */
void symbol_table_release(SymbolTable **reference);

/* Sorts symbols of all kinds into the table: aliases become one, and functions without a size get
 * one where that is safe. `sections` and `is_full` must be set. Without sections, there is no check
 * that code lies in one. */
bool symbol_table_fill(Task *task, SymbolTable *table, Symbols *symbols);

/* The innermost function at an address, or NULL. */
const Symbol *symbol_table_function(const SymbolTable *table, uint64_t address);
/* What a listing calls an address: a symbol at or before it, or NULL. */
const Symbol *symbol_table_label(const SymbolTable *table, uint64_t address);
/* The last of some sorted symbols that starts at or before an address, or NULL. */
const Symbol *symbol_before(const Symbols *symbols, uint64_t address);

/* Its name as users see it, given the demangled form of `symbol->name`. */
const char *symbol_shown_name(Task *task, Arena *arena, const Symbol *symbol,
                              const char *demangled);
