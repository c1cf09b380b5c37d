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
    Origin *head_start;  /* from naming_guess, until naming_plan */
    const Image *kernel; /* set by naming_plan */
} Naming;

/* Stops any nm that is still running. */
void naming_destroy(Naming *naming);

/* Before the samples are counted: gives nm a head start on the image that seems the hottest. */
bool naming_guess(Task *task, Naming *naming, const Image *image);
/* Lists the binaries, and adds the chores that name them. Run those, then call naming_finish. */
bool naming_plan(Task *task, Naming *naming, Chores *chores);
bool naming_finish(Task *task, const Naming *naming);
