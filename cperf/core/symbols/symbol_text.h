/* Parsing lists of symbols and segments that tools print. Each parser cuts its text up in place,
 * leaves names pointing into it, and skips lines that it doesn't understand. */
#pragma once

#include "base/text.h"
#include "elf/symbols.h"

/* Reads "ADDRESS [SIZE] LETTER NAME". False, which is no error, for any other line. */
bool parse_nm_line(char *line, Symbol *symbol);
bool parse_nm(Task *task, Text *text, Symbols *symbols);
/* For what `objdump -t` or `objdump -T` printed. */
bool parse_objdump_symbols(Task *task, Text *text, Symbols *symbols);
/* Adds the executable segments in the output of `objdump -p`. */
bool parse_objdump_segments(Task *task, Text *text, Elf *elf);
