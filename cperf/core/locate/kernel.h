/* Telling kernels apart where there is no build id, as in a copy of /proc/kallsyms. */
#pragma once

#include "locate/search.h"

/* The addresses of the symbols _text, _stext, _etext and _edata; 0 for one that is missing. */
typedef struct {
    uint64_t text;
    uint64_t stext;
    uint64_t etext;
    uint64_t edata;
} KernelBounds;

/* False, with a problem about `path`, if the recorded kernel's map shows it to be another. */
bool kernel_fits(const Recording *recording, const Image *kernel, KernelBounds bounds,
                 const char *path, Problem *problem);
