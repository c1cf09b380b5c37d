/* The tables of a profile, made from a tally, and what it takes to add listings and lines later. */
#pragma once

#include "symbols/source.h"
#include "tally/tally.h"

/* Where a binary's names and code came from. */
typedef struct {
    const Image *image;
    SymbolTable *table; /* NULL if it has no names */
    const char *path;   /* of its ELF file; NULL if there is none */
    struct stat status;
    BuildId build_id;
    Cursor memory; /* in place of a path, for this process's vdso */
    Target target;
    Section attributes; /* which instruction set extensions it uses; may be empty */
} BinaryFile;

/* All zeros may be destroyed. */
typedef struct {
    cperf_tables tables;
    VEC(BinaryFile) files; /* one for each binary */
    VEC(Text) texts;       /* which listings point into */
    Arena arena;
} Model;

/* Fills the tables, but for the functions' names, which are left to model_name_functions. */
bool model_build(Task *task, Model *model, const Search *search, const Images *images,
                 const Tally *tally, cperf_scope scope);
void model_destroy(Model *model);
/* Lets go of the symbol tables, and of the files that they may keep mapped. */
void model_drop_symbols(Model *model);

/* Has nm name the functions. It touches nothing but their names, and puts those in the arena. */
bool model_name_functions(Task *task, const Model *model, const Toolbox *toolbox, bool demangle,
                          Arena *arena);
bool model_find_units(Task *task, Model *model);

/* These go back to a binary's files, after the profile has been read. */
bool model_find_files(Task *task, Model *model, const Search *search, size_t binary,
                      cperf_files *files);
bool model_find_lines(Task *task, Model *model, const Search *search, size_t binary,
                      const uint64_t *addresses, size_t count, cperf_inline_chain *chains);

/* Fills the tables of stacks. `locations` has the location of each of the tally's counters. */
bool model_add_stacks(Task *task, cperf_tables *tables, const Tally *tally,
                      const uint32_t *locations);
/* The same for branches. */
bool model_add_branches(Task *task, cperf_tables *tables, const Tally *tally,
                        const uint32_t *locations);
