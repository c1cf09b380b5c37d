/* From branches between places to the tables of branches, straight runs and windows. */
#include "model/model.h"

#include "base/sort.h"

/* A row, and what it is sorted by. */
typedef struct {
    uint64_t key;
    const void *row;
} Ranked;

typedef VEC(Ranked) Ranking;

/* `rows` gets the row of each of the tally's branches. */
static bool add_branches(Task *task, cperf_tables *tables, const Tally *tally,
                         const uint32_t *locations, uint32_t *rows)
{
    const WorkerBranches *counted = tally->branches.workers;
    AUTO_FREE Ranking ranking = {0};
    FOR_EACH (branch, counted->branches) {
        uint64_t source = locations[counter_at(&tally->counters, branch->from)];
        uint64_t target = locations[counter_at(&tally->counters, branch->to)];
        TRY(vec_push(task, &ranking, (Ranked){source << 32 | target, branch}));
    }
    TRY(vec_sort(task, &ranking));
    FOR_EACH (each, ranking) {
        const CountedBranch *branch = each->row;
        rows[branch - counted->branches.items] = (uint32_t)tables->branches.size;
        TRY(vec_push(task, &tables->branches,
                     (cperf_branch){(uint32_t)(each->key >> 32), (uint32_t)each->key, branch->count,
                                    branch->mispredicted, branch->cycles}));
    }
    return true;
}

/* Code doesn't run straight from one function into another: entries between them are missing. */
static bool add_runs(Task *task, cperf_tables *tables, const WorkerBranches *counted,
                     const uint32_t *rows)
{
    const cperf_location *locations = tables->locations.items;
    AUTO_FREE Ranking ranking = {0};
    FOR_EACH (run, counted->runs) {
        uint64_t earlier = rows[run->earlier];
        uint64_t later = rows[run->later];
        uint32_t function = locations[tables->branches.items[later].source].function;
        if (locations[tables->branches.items[earlier].target].function == function &&
            tables->functions.items[function].size)
            TRY(vec_push(task, &ranking, (Ranked){later << 32 | earlier, run}));
    }
    TRY(vec_sort(task, &ranking));
    FOR_EACH (each, ranking) {
        const CountedRun *run = each->row;
        TRY(vec_push(
            task, &tables->straight_runs,
            (cperf_straight_run){(uint32_t)(each->key >> 32), (uint32_t)each->key, run->counts}));
    }
    return true;
}

static bool add_windows(Task *task, cperf_tables *tables, const Tally *tally,
                        const uint32_t *locations)
{
    const Table *counted = &tally->branches.workers->windows;
    AUTO_FREE Ranking ranking = {0};
    FOR_EACH_ENTRY (CountedWindows, windows, counted) {
        ImageOffset place = {windows->key.value, (uint32_t)key_tag(windows->key)};
        TRY(vec_push(task, &ranking,
                     (Ranked){locations[counter_at(&tally->counters, place)], windows}));
    }
    TRY(vec_sort(task, &ranking));
    FOR_EACH (each, ranking) {
        const CountedWindows *windows = each->row;
        TRY(vec_push(task, &tables->windows,
                     (cperf_windows){(uint32_t)each->key, windows->count, windows->runs}));
    }
    return true;
}

bool model_add_branches(Task *task, cperf_tables *tables, const Tally *tally,
                        const uint32_t *locations)
{
    const WorkerBranches *counted = tally->branches.workers;
    AUTO_FREE uint32_t *rows = allocate(task, counted->branches.size, sizeof *rows);
    return rows && add_branches(task, tables, tally, locations, rows) &&
           add_runs(task, tables, counted, rows) && add_windows(task, tables, tally, locations);
}
