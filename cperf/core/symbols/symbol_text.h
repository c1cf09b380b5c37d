/* Parsing lists of symbols and segments that tools print. Each parser cuts its text up in place,
 * leaves names pointing into it, and skips lines that it doesn't understand. */
#pragma once

#include "elf/arch.h"
#include "symbols/symbol_table.h"

typedef enum {
    NM_BSD,   /* "ADDRESS [SIZE] LETTER NAME" */
    NM_POSIX, /* "NAME LETTER ADDRESS [SIZE]" */
} NmFormat;

/* Reads a line of NM_BSD. False, which is no error, for any other. */
bool parse_nm_line(char *line, Symbol *symbol);

/* Parses lines that nm printed, and notes the table's special symbols. */
bool parse_nm(Task *task, Text *text, SymbolTable *table, const Arch *arch, NmFormat format,
              Symbols *symbols);
/* The same for `table->listing`, as `objdump -t` or `objdump -T` printed it. */
bool parse_objdump_symbols(Task *task, SymbolTable *table, const Arch *arch, Symbols *symbols);
/* Adds the executable segments in the output of `objdump -p`. */
bool parse_objdump_segments(Task *task, Text *text, Elf *elf);

/* Notes `_text` and the other symbols that the table keeps by name. */
void note_special_symbol(SymbolTable *table, const Symbol *symbol);
