/* A compilation unit's part of .debug_line, in DWARF 2 to 5.
 *
 * libdw has a reader too. But that drops the files' checksums, and sorts the rows of all sequences
 * into one list, in which those of discarded code can't be told from the rest. */
#pragma once

#include "lines/lines.h"
#include "lines/query.h"
#include "lines/sections.h"

/* A file or a directory. */
typedef struct {
    const char *name; /* NULL for file 0, before DWARF 5 */
    uint64_t directory;
    Cursor md5;
    SourceFrame described; /* its full path and checksum, once they have been asked for */
} PathEntry;

typedef VEC(PathEntry) PathEntries;

/* All zeros is one with no rows and no files. */
typedef struct {
    PathEntries directories;
    PathEntries files;
    Cursor program;
    Cursor operand_counts; /* of the standard opcodes, from 1 */
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
} LineTable;

/* `compiled_in` is the unit's directory, or NULL. */
bool line_table_open(Task *task, const DebugSections *sections, uint64_t offset,
                     const char *compiled_in, LineTable *table);
void line_table_destroy(LineTable *table);

/* Gives each query its row, if it has one. `elf` tells which code is real. */
bool line_table_find_rows(Task *task, const LineTable *table, const Elf *elf, Queries queries);

/* Sets a frame's file and checksum, which live in the arena, from a file's number. */
bool line_table_name_file(Task *task, LineTable *table, uint64_t file, Arena *arena,
                          SourceFrame *frame);
