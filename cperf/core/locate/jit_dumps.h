/* Finding and reading the jitdump that a process mapped, which is how it announces one. */
#pragma once

#include "locate/found_files.h"

/* Gives each jitdump's image its `dump`, or else tells the process's other JIT code why it has
 * none. The files stay in `files`. */
bool jit_dumps_read(Task *task, Images *images, FoundFiles *files);
