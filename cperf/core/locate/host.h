/* What this machine has in common with the one that made a recording. */
#pragma once

#include "perfdata/recording.h"

/* Whether the recording has this machine's name and kernel release. */
bool host_recorded(const Recording *recording);
/* The same, and it was not written before this machine last started. */
bool host_recorded_in_this_boot(const Recording *recording);

/* The id of a loaded module or, for NULL, of the running kernel. It is empty if it can't be read.
 */
bool host_build_id(Task *task, const char *module, BuildId *id);
