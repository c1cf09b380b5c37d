/* Inline chains from the program addr2line. */
#pragma once

#include "base/text.h"
#include "lines/lines.h"

/* As lines_look_up. */
bool addr2line_look_up(Task *task, const Toolbox *toolbox, const ElfFile *file,
                       const uint64_t *addresses, size_t count, Arena *arena, InlineChain *chains);

/* Parses what `addr2line -a -f -i` printed for these addresses. */
bool addr2line_parse(Task *task, Text *output, const uint64_t *addresses, size_t count,
                     Arena *arena, InlineChain *chains);
