/* Telling apart static functions that share a name, in a way that holds from build to build: by
 * their units, the source files that they were compiled from. */
#pragma once

#include "symbols/symbol_table.h"

/* Gives a unit to each of these functions that is static and has a namesake in the table, sampled
 * or not. They are of one binary. */
bool units_find(Task *task, const SymbolTable *table, cperf_function *const *functions,
                size_t count, Arena *arena);
