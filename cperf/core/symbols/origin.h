/* Where symbols come from. Each gives a table for an image, and says how to get from the image's
 * offsets to the table's addresses. Finding none is no error: then the problem says why. */
#pragma once

#include "locate/search.h"
#include "symbols/forecast.h"
#include "symbols/nm.h"
#include "symbols/symbol_table.h"

/* All zeros but `image` is one that has not been looked at. */
typedef struct {
    const Image *image;
    /* These may be found early, and nm started, so that less is left for later. */
    bool sought_file;
    bool sought_debug;
    ElfFile file;
    ElfFile debug;
    NmRun nm;                 /* its `toolbox` is NULL unless it was started */
    const Forecast *forecast; /* NULL unless it may spare running nm */

    SymbolTable *table;
    bool uses_segments;   /* of file.elf, to turn an offset into an address */
    uint64_t shift;       /* or else, what to add to it */
    bool has_code;        /* in the file */
    bool is_out_of_sight; /* The file is at file.path for the user's tools alone. */
    bool is_cold;         /* The forecast ruled out hot functions, so there is no table. */
    Problem problem;
} Origin;

Origin *origin_create(Task *task, const Image *image);
/* Takes a pointer that may be NULL, and clears it. */
void origin_destroy(Origin **origin);
/* Forgets all but the image and the problem. */
void origin_clear(Origin *origin);
void origin_stop_nm(Origin *origin);

/* Looks for the image's file, unless that was done before and what was found hasn't changed. */
bool origin_find_file(Task *task, const Search *search, Origin *origin);
/* Then, once, for a debug file with more symbols. It gives the file whose symbols are best. */
const ElfFile *origin_find_symbols(Task *task, const Search *search, Origin *origin);

/* Starts nm ahead of elf_symbols_read, if the file has many symbols. If that fails, it is left for
 * then. */
bool elf_symbols_start(Task *task, const Search *search, Origin *origin);
/* Reads the symbols of `origin->file`, which was found, or of its debug file. */
bool elf_symbols_read(Task *task, const Search *search, Origin *origin);
/* Asks tools that the user named about a path where there is no file. */
bool remote_symbols_read(Task *task, const Search *search, Origin *origin);
/* `kernel` is the kernel's image, or NULL if there is none; the origin's is it or a module. */
bool kallsyms_read(Task *task, const Search *search, const Image *kernel, Origin *origin);
/* Sets the shift for a table of the kernel's. False, which is no error, if it can't be known. */
bool kernel_shift(const Image *kernel, const SymbolTable *table, uint64_t *shift, Problem *problem);
bool jit_symbols_read(Task *task, const Search *search, Origin *origin);
bool ksymbol_read(Task *task, Origin *origin);

/* Parsers of `table->listing`, which fill the table. */
bool parse_kallsyms(Task *task, SymbolTable *table);
bool parse_jit_map(Task *task, SymbolTable *table);
