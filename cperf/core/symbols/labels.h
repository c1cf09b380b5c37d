/* Labels that tell apart the functions in one list. */
#pragma once

#include "base/memory.h"

/* Functions that share a name get their binary's too, and then a number in address order. Returns a
 * label for each, in the arena; that of a function with no namesake is its own `name`. */
const char **labels_make(Task *task, Arena *arena, const cperf_named *functions, size_t count);
