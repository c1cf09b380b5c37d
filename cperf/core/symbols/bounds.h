/* From symbols as a file lists them to functions with bounds: aliases become one, and a function
 * without a size gets one where that is safe. */
#pragma once

#include "symbols/symbol_table.h"

/* Both lists are sorted, and have one symbol at an address. */
typedef struct {
    Symbols functions;
    Symbols data;
} Bounds;

/* Adds the table's PLT stubs to `symbols`, and sorts them. Changed names go in the arena. */
bool bounds_work_out(Task *task, const SymbolTable *table, Symbols *symbols, Arena *arena,
                     Bounds *bounds);
void bounds_destroy(Bounds *bounds);

/* The function that another starts inside, or NULL. */
static inline const Symbol *bounds_outer(const Bounds *bounds, const Symbol *function)
{
    return function->outer ? &bounds->functions.items[function->outer - 1] : NULL;
}

/* The innermost function at an address, or NULL. */
const Symbol *bounds_function_at(const Bounds *bounds, uint64_t address);
