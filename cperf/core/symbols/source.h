/* Where a binary's symbols come from: an ELF file, a kallsyms, a JIT map or jitdump, or the user's
 * own tools.
 *
 * Each source gives a table for an image, and says how to get from the image's offsets to the
 * table's addresses. Finding none is no error: then the problem says why. */
#pragma once

#include "locate/search.h"
#include "symbols/symbol_table.h"

typedef struct {
    uint64_t address;
    Cursor code;
} CodePiece;

/* All zeros but `image` is one that has not been looked for. */
typedef struct {
    const Image *image;
    ElfFile file;
    SymbolTable *table;
    bool uses_segments;    /* of file.elf, to turn an offset into an address */
    uint64_t shift;        /* or else, what to add to it */
    bool has_code;         /* in the file */
    VEC(CodePiece) pieces; /* of a jitdump's code, by address */
    bool is_remote;        /* The file is at file.path for the user's tools alone. */
    Problem problem;
    Problem vmlinux_problem; /* why a vmlinux that was found, or given, is not used */
} SymbolSource;

/* Tries the sources that suit the image, best first. `kernel` is the kernel's image, or NULL if
 * there is none. With `needs_code`, it skips those that give names and no code. */
bool symbol_source_find(Task *task, const Search *search, const Image *kernel, bool needs_code,
                        SymbolSource *source);
void symbol_source_destroy(SymbolSource *source);

/* The address of an offset into the image. False, which is no error, if that is in no code. */
bool symbol_source_address(const SymbolSource *source, uint64_t offset, uint64_t *address);

/* The code from an address on; empty if the source has none there. */
Cursor symbol_source_code(const SymbolSource *source, uint64_t address);

/* The sources. Each sets `source->table` if it has one. */

/* Reads the symbols of `source->file`, which was found, or of its debug file. */
bool elf_source_read(Task *task, const Search *search, SymbolSource *source);
/* Asks tools that the user named about a path where there is no file. */
bool remote_symbols_read(Task *task, const Search *search, SymbolSource *source);
/* The source's image is `kernel` or a module. */
bool kallsyms_read(Task *task, const Search *search, const Image *kernel, SymbolSource *source);
bool jit_symbols_read(Task *task, const Search *search, SymbolSource *source);
bool jit_dump_symbols_read(Task *task, const Search *search, SymbolSource *source);
bool ksymbol_read(Task *task, SymbolSource *source);

/* Sets the shift for a table of the kernel's. False, which is no error, if it can't be known. */
bool kernel_shift(const Image *kernel, const SymbolTable *table, uint64_t *shift, Problem *problem);

/* Reads all but the symbols themselves into a table. `named` is the binary or its debug file. */
bool elf_table_describe(Task *task, SymbolTable *table, const Elf *binary, const Elf *named);
/* Parsers of `table->listing`, which fill the table. */
bool parse_kallsyms(Task *task, SymbolTable *table);
bool parse_jit_map(Task *task, SymbolTable *table);
