/* Inline chains from a file's DWARF, read in this process with libdw. */
#pragma once

#include "lines/lines.h"

/* As lines_look_up. Where libdw is absent or can't read the file, that is a CPERF_ERROR_TOOL. */
bool dwarf_look_up(Task *task, const Search *search, const ElfFile *file, const uint64_t *addresses,
                   size_t count, Arena *arena, InlineChain *chains);
