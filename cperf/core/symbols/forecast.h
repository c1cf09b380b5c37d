/* What a binary's frames tell of its hot functions, before nm has said anything.
 *
 * Frames cut the code into stretches, each from the start of one to the start of the next. A hot
 * stretch is nearly always one hot function, so objdump can start on it while nm runs. And if none
 * is hot, nm may not have to run at all. */
#pragma once

#include "elf/eh_frame.h"
#include "tally/counts.h"

typedef struct {
    uint64_t address;
    Cursor code; /* a copy */
} LikelyFunction;

/* A sampled address. They are chosen so that a range of code without one can't be hot. */
typedef struct {
    uint64_t address;
    Extent stretch;
    const Counter *counter;
    bool is_unexplained; /* Its stretch is hot, and no likely function covers it. */
} Probe;

/* All zeros tells nothing. */
typedef struct {
    VEC(LikelyFunction) likely;
    VEC(Probe) probes;
    bool is_cold; /* No stretch is hot. */

    Target target;
    size_t frame_count;
    Arena arena;
} Forecast;

bool forecast_make(Task *task, Forecast *forecast, const Elf *elf, CounterRange counters,
                   cperf_counts totals);
void forecast_destroy(Forecast *forecast);

/* Whether no function of the file can be hot. `named` has the symbols that nm would print. */
bool forecast_rules_out(const Forecast *forecast, const Elf *named);
