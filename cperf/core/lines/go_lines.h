/* Source lines and inline chains from Go's own table, for a program that has no DWARF. */
#pragma once

#include "elf/elf.h"

/* As lines_look_up. Without a table that can be read, it leaves the chains as they are. */
bool go_lines_look_up(Task *task, const Elf *elf, const uint64_t *addresses, size_t count,
                      Arena *arena, cperf_inline_chain *chains);
