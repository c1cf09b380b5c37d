/* Function bounds from .eh_frame, which even a stripped binary keeps for unwinding. */
#pragma once

#include "symbols/elf.h"
#include "symbols/symbol_table.h"

/* Adds a SYMBOL_FRAME for each frame description. It stops, with no error, where there is damage.
 */
bool eh_frame_read(Task *task, const Elf *elf, Symbols *symbols);
