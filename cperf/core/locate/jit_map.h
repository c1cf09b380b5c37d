/* Finding the perf-PID.map that a process wrote. Nothing in a map says whose it is, so its place,
 * owner and times must fit the process. docs/internals/symbols.md has the rules. */
#pragma once

#include "locate/search.h"

/* Opens the map of a JIT image. Finding none is no error: then *fd stays -1, and `problem` says
 * why. */
bool jit_map_open(Task *task, const Search *search, const Image *image, char path[PATH_MAX],
                  int *fd, Problem *problem);

/* Sets *doubt if a jitdump's times show that another process with the same id has written it anew.
 * The reason is to follow the file's path. */
bool jit_file_doubt(Task *task, const Search *search, const Image *image, const ElfFile *file,
                    const char **doubt);
