/* Listing the other files that a file's debug information continues in, for a root to have them. */
#pragma once

#include "locate/search.h"

/* Gives those that can be found, each with its place below a root. The results are in the arena. */
bool debug_parts_list(Task *task, const Search *search, const ElfFile *file, Arena *arena,
                      cperf_files *files);
