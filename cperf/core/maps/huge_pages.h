/* Some programs copy their code onto huge pages, at the same addresses. The kernel then reports
 * anonymous memory there, but it is still the file's code.
 *
 * No record tells of an unmapping, so JIT code in the place of a library that was unloaded looks
 * much the same. Each rule here has its reason why it can't be that. */
#pragma once

#include "maps/history.h"

/* Turns such maps back into the file's. The changes are in time order. */
bool huge_pages_restore(Task *task, History *history);
