/* System libraries that are loaded at first need, so that building takes none of their headers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;
    void *function_pointer; /* where the function's address goes */
} Import;

/* Loads a library for the rest of the process's life, which makes later calls cheap. If it or one
 * of the functions is absent, this returns false, and dlerror() says why. */
bool library_load(const char *soname, const Import *imports, size_t count);
