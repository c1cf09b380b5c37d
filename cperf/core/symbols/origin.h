/* Where symbols come from. Each gives a table for an image, and says how to get from the image's
 * offsets to the table's addresses. Finding none is no error: then the problem says why. */
#pragma once

#include "symbols/forecast.h"
#include "symbols/nm.h"
#include "symbols/search.h"
#include "symbols/symbol_table.h"

/* An nm that was started on a guess, before the samples were counted. */
typedef struct {
    const Image *image; /* NULL if there is none */
    ElfFile file;
    ElfFile debug;
    NmRun run;
} HeadStart;

/* Does nothing for a file with few symbols. A failure of nm is left for later. */
bool head_start_make(Task *task, HeadStart *start, const Search *search, const Image *image);
/* All zeros may be destroyed. */
void head_start_destroy(HeadStart *start);

/* All zeros is none. */
typedef struct {
    SymbolTable *table;
    ElfFile file;             /* if one was found */
    bool uses_segments;       /* of file.elf, to turn an offset into an address */
    uint64_t shift;           /* or else, what to add to it */
    bool has_code;            /* in the file */
    bool is_out_of_sight;     /* The file is at file.path for the user's tools alone. */
    HeadStart *head_start;    /* may be NULL */
    const Forecast *forecast; /* may be NULL */
    bool is_cold;             /* The forecast ruled out hot functions, so there is no table. */
    Problem problem;
} Origin;

void origin_destroy(Origin *origin);

/* Reads the symbols of `origin->file`, which was found, or of its debug file. */
bool elf_symbols_read(Task *task, const Search *search, const Image *image, Origin *origin);
/* Asks tools that the user named about a path where there is no file. */
bool remote_symbols_read(Task *task, const Search *search, const Image *image, Origin *origin);
/* `kernel` is the kernel's image, or NULL if there is none; `image` is it or a module. */
bool kallsyms_read(Task *task, const Search *search, const Image *kernel, const Image *image,
                   Origin *origin);
/* Sets the shift for a table of the kernel's. False, which is no error, if it can't be known. */
bool kernel_shift(const Image *kernel, const SymbolTable *table, uint64_t *shift, Problem *problem);
bool jit_symbols_read(Task *task, const Search *search, const Image *image, Origin *origin);
bool ksymbol_read(Task *task, const Image *image, Origin *origin);

/* Parsers of `table->listing`, which fill the table. */
bool parse_kallsyms(Task *task, SymbolTable *table);
bool parse_jit_map(Task *task, SymbolTable *table);
