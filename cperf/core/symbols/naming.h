/* The stage that gives each sampled binary its functions, or the reason why it has none. */
#pragma once

#include "base/parallel.h"
#include "symbols/binaries.h"

typedef struct {
    Binaries *binaries;
    const Tally *tally;
    const Search *search;
    /* Skips all that can't be hot or has no code, makes forecasts, and leaves names unfinished. */
    bool hot_only;
    HeadStart *head_start;
    /* naming_plan sets these. */
    const Image *kernel;
    const Image *started_on;
} Naming;

/* Lists the binaries, and adds the chores that name them. Run those, then call naming_finish. */
bool naming_plan(Task *task, Naming *naming, Chores *chores);
bool naming_finish(Task *task, const Naming *naming);
