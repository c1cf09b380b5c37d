/* The names of functions in DWARF. */
#pragma once

#include "base/table.h"
#include "lines/libdw.h"

/* For one unit. It remembers what it has worked out. */
typedef struct {
    const Libdw *libdw;
    Arena *arena;
    bool has_scopes; /* whether the language nests names, as C++ does and C doesn't */
    Table functions;
    Table qualified;
    Table children;
    VEC(uint64_t) child_addresses;
} Namer;

Namer namer_for(const Libdw *libdw, Die *root, Arena *arena);
void namer_destroy(Namer *namer);

/* A function's or an inlined call's linkage name. Failing that, as for gcc's lambdas and static
 * functions, it is the name with its namespaces and classes, or else NULL. It is in the arena. */
bool namer_name(Task *task, Namer *namer, Die die, const char **name);
