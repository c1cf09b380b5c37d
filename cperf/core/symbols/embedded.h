/* The names that a stripped file may still carry: in .gnu_debugdata, and in Go's own table. */
#pragma once

#include "symbols/symbol_table.h"

/* Adds them to `symbols`, with names that live in the table's arena. A list that can't be read adds
 * none, and sets the table's `damage`. */
bool embedded_symbols_add(Task *task, SymbolTable *table, const Elf *binary, Symbols *symbols);
