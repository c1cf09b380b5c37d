/* Finding the function, and the inlined calls within it, that each of a unit's addresses is in. */
#pragma once

#include "lines/libdw.h"
#include "lines/query.h"

/* A function, or a call that was inlined. */
typedef struct {
    Die die;
    uint32_t caller; /* NO_SCOPE for a function */
} Scope;

/* Numbered in the order of the tree, after a blank one for NO_SCOPE. */
typedef VEC(Scope) Scopes;

typedef struct {
    Die root;
    uint64_t base; /* of a split unit's range lists, which only its skeleton knows; else 0 */
} UnitTree;

/* Sets each query's scope, and lists the scopes that hold any. `elf` tells which code is real. */
bool scopes_find(Task *task, const Libdw *libdw, UnitTree tree, const Elf *elf, Queries queries,
                 Scopes *scopes);
