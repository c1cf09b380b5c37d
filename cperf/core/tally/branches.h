/* Counting the branches in samples' branch stacks, and the straight runs between them.
 *
 * A sample's stack is a window on the last few dozen branches. Between one's target and the next
 * one's source, the code ran straight through. Memory follows what is distinct. */
#pragma once

#include "tally/row_index.h"
#include "tally/walk.h"

typedef struct {
    ImageOffset from;
    ImageOffset to;
    uint64_t count;
    uint64_t mispredicted;
    uint64_t cycles;
} CountedBranch;

typedef struct {
    uint32_t earlier; /* the branch before it */
    uint32_t later;
    cperf_run_counts counts;
    uint64_t last_seen; /* as its worker's `runs_seen` was just after */
} CountedRun;

/* The windows that end at one place, whose offset and image are the key. */
typedef struct {
    Key key;
    uint64_t count;
    uint64_t runs;
} CountedWindows;

typedef struct {
    VEC(CountedBranch) branches;
    RowIndex branch_index;
    VEC(CountedRun) runs;
    RowIndex run_index;
    Table windows; /* of CountedWindows */
    uint64_t runs_seen;
} WorkerBranches;

/* All zeros may be destroyed. */
typedef struct {
    const Store *store; /* while samples are being counted */
    WorkerBranches workers[MAX_WORKERS];
} BranchCounter;

void branch_counter_init(BranchCounter *counter, const Store *store);
void branch_counter_destroy(BranchCounter *counter);

/* A Consumer's `take`, whose context is a BranchCounter. */
bool branches_take(Task *task, void *context, const SampleBatch *batch);
/* Moves all counts to the first worker's. */
bool branch_counter_merge(Task *task, BranchCounter *counter);
