/* Finding the few entries of an ELF symbol table that bear on some addresses.
 *
 * Sorting a large table, or even looking at its names, would cost more than all the rest of a
 * profile. So one pass links the entries into buckets by address, and later questions read only the
 * buckets that can affect their answers. */
#pragma once

#include "symbols/symbol_table.h"

/* Sets the table's `index`, marks and special symbols from its entries. */
bool address_index_build(Task *task, SymbolTable *table);

/* Gathers the symbols that decide what lies at each query's address, and at its symbol's. */
bool address_index_gather(Task *task, const SymbolTable *table, const SymbolQuery *queries,
                          size_t count, Symbols *symbols);
