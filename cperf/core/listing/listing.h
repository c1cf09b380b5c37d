/* Listings: functions' instructions, as objdump prints them. */
#pragma once

#include "model/model.h"
#include "symbols/demangle.h"

/* Lists those of the functions with these indexes that have code, and no listing yet. It touches
 * nothing of them but `has_code` and their instructions. */
bool listing_make(Task *task, Model *model, const Toolbox *toolbox, Demangling demangling,
                  const uint32_t *functions, size_t count);
