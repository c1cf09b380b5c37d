/* Disassembling the functions that forecasts expect to be hot, while nm is still at work.
 *
 * A draft from here is used only if nm then gives a function the very same bytes. */
#pragma once

#include "base/parallel.h"
#include "listing/objdump.h"

/* All zeros may be destroyed. */
typedef struct {
    const Toolbox *toolbox;
    struct {
        Batch *items;
        size_t size;
    } batches;       /* one for each worker; some may be empty */
    Chore get_ready; /* calls the hook of that name; it has no job if there is no need */
    Table guesses;   /* by address and binary */
    /* Other threads are filling in the real binaries, so this one, with no symbols, stands for all.
     */
    Binary stand_in;
    SymbolTable no_symbols;
    Arena arena;
} Preview;

/* Adds chores, sized so that with those that are there they keep `workers` equally busy. The
 * preview must not move afterwards. */
bool preview_plan(Task *task, Preview *preview, const Binaries *binaries, const Toolbox *toolbox,
                  Chores *chores, size_t workers);
void preview_destroy(Preview *preview);

/* After the chores have run: the function's draft, or NULL, which is no error. */
const Draft *preview_find(const Preview *preview, const Function *function);
