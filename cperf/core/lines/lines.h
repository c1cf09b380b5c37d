/* From addresses to source lines and inline chains, by a file's DWARF. */
#pragma once

#include "locate/search.h"

typedef cperf_frame SourceFrame;
typedef cperf_inline_chain InlineChain;

/* Sets chains[index] to a copy of `found`, or shares the chain before it if that is the same. Equal
 * strings must have equal pointers. */
bool chain_keep(Task *task, Arena *arena, InlineChain found, InlineChain *chains, size_t index);

/* Fills in a chain for each address, using all cores. `file` has the debug information, and the
 * addresses rise and are distinct. All results live in the arena. It may warn, so it is for the
 * caller's thread only. */
bool lines_look_up(Task *task, const Search *search, const ElfFile *file, const uint64_t *addresses,
                   size_t count, Arena *arena, InlineChain *chains);
