/* JIT code has a copy of a function for each worker that compiled it, and for each time that one
 * did. Nothing but an address tells the copies apart, so they are one function. */
#pragma once

#include "model/attribute.h"

/* The copies join the one in the hottest binary. That moves samples between binaries, so this puts
 * those in order again. */
bool jit_copies_join(Task *task, Model *model, Attribution *attributions, size_t count,
                     cperf_counts totals);
