/* The inline chains of some addresses in one compilation unit. */
#pragma once

#include "lines/companions.h"
#include "lines/lines.h"

/* Sets chains[query.index] for each query that the unit knows anything of. If the unit is split
 * and its other half is nowhere, *lost_file becomes that file's name. Results are in the arena. */
bool unit_look_up(Task *task, const DebugInfo *info, Die root, Queries queries, Arena *arena,
                  InlineChain *chains, const char **lost_file);
