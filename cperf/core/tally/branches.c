#include "tally/branches.h"

#include "perfdata/branch_stack.h"

#define NO_BRANCH UINT32_MAX

void branch_counter_init(BranchCounter *counter, const Store *store)
{
    counter->store = store;
    for (size_t i = 0; i < MAX_WORKERS; i++)
        counter->workers[i] = (WorkerBranches){.by_hash = TABLE_OF(NumberEntry),
                                               .runs = TABLE_OF(CountedRun),
                                               .windows = TABLE_OF(CountedWindows)};
}

static void worker_destroy(WorkerBranches *own)
{
    free(own->branches.items);
    table_destroy(&own->by_hash);
    table_destroy(&own->runs);
    table_destroy(&own->windows);
    *own = (WorkerBranches){0};
}

void branch_counter_destroy(BranchCounter *counter)
{
    for (size_t i = 0; i < MAX_WORKERS; i++)
        worker_destroy(&counter->workers[i]);
}

HOT_INLINE bool is_same_place(ImageOffset a, ImageOffset b)
{
    return a.offset == b.offset && a.image == b.image;
}

HOT_INLINE bool find_branch(Task *task, WorkerBranches *own, ImageOffset from, ImageOffset to,
                            uint32_t *index)
{
    uint64_t hash = from.offset + (to.offset + ((uint64_t)to.image << 40)) * 0x9e3779b97f4a7c15U;
    for (uint64_t collisions = 0;; collisions++) {
        NumberEntry *entry =
            table_insert(task, &own->by_hash, key_of(hash, collisions << 32 | from.image));
        TRY(entry);
        if (!entry->number) {
            if (own->branches.size == NO_BRANCH)
                return fail_memory(task);
            TRY(vec_push(task, &own->branches, (CountedBranch){from, .to = to}));
            entry->number = own->branches.size;
        }
        *index = (uint32_t)(entry->number - 1);
        const CountedBranch *known = &own->branches.items[*index];
        if (is_same_place(known->from, from) && is_same_place(known->to, to))
            return true;
    }
}

/* `older` runs of its window have been counted. */
HOT_INLINE bool count_run(Task *task, WorkerBranches *own, Key key, uint16_t cycles, uint64_t older)
{
    CountedRun *run = table_insert(task, &own->runs, key);
    TRY(run);
    uint64_t gap = ++own->runs_seen - run->last_seen;
    bool is_timed = cycles && cycles != UINT16_MAX; /* at which the processor stops counting */
    run->last_seen = own->runs_seen;
    run->counts.count++;
    run->counts.timed += is_timed;
    run->counts.cycles += is_timed ? cycles : 0;
    run->counts.older += older;
    run->counts.repeats += gap <= older;
    run->counts.gaps += gap <= older ? gap : 0;
    return true;
}

static bool add_windows(Task *task, WorkerBranches *own, CountedWindows more)
{
    CountedWindows *windows = table_insert(task, &own->windows, more.key);
    TRY(windows);
    windows->count += more.count;
    windows->runs += more.runs;
    return true;
}

/* An entry doesn't say in which mode its addresses are, and a stack can cross from one to the
 * other. On 32-bit machines the top bit doesn't tell either. */
HOT_INLINE ImageOffset locate(const SampleBatch *batch, const Sample *sample, uint64_t address)
{
    if (sample->mode > MODE_USER)
        return batch_locate(batch, sample, sample->mode, address);
    ImageOffset place =
        batch_locate(batch, sample, address >> 63 ? MODE_KERNEL : MODE_USER, address);
    return place.image == UNMAPPED_IMAGE ? batch_locate(batch, sample, MODE_KERNEL, address)
                                         : place;
}

/* Samples of misses come just where the code does something unusual, so their windows say nothing
 * of how often it runs. */
static bool shows_executions(const Event *event)
{
    return event_has_all_branches(event) && !strcasestr(event->name, "mis");
}

static bool count_window(Task *task, WorkerBranches *own, const SampleBatch *batch,
                         const Sample *sample, Cursor entries, bool counts_runs)
{
    uint32_t earlier = NO_BRANCH;
    uint64_t start = 0;
    uint64_t runs = 0;
    for (size_t i = entries.left / BRANCH_ENTRY_SIZE; i-- > 0;) {
        BranchEntry entry = branch_entry(entries, i);
        if (entry.is_empty) {
            earlier = NO_BRANCH;
            continue;
        }
        uint32_t index;
        TRY(find_branch(task, own, locate(batch, sample, entry.from),
                        locate(batch, sample, entry.to), &index));
        CountedBranch *branch = &own->branches.items[index];
        branch->count++;
        branch->mispredicted += entry.is_mispredicted;
        branch->cycles += entry.cycles;
        bool is_usable = counts_runs && !entry.is_disruption;
        if (is_usable && earlier != NO_BRANCH && start <= entry.from)
            TRY(count_run(task, own, run_key(earlier, index), entry.cycles, runs++));
        earlier = is_usable ? index : NO_BRANCH;
        start = entry.to;
    }
    ImageOffset place = batch_locate(batch, sample, sample->mode, sample->ip);
    return !runs ||
           add_windows(task, own, (CountedWindows){key_of(place.offset, place.image), 1, runs});
}

bool branches_take(Task *task, void *context, const SampleBatch *batch)
{
    BranchCounter *counter = context;
    const Event *last = NULL;
    bool counts_runs = false;
    FOR_EACH (sample, *batch) {
        const Event *event = &counter->store->events->list.items[sample->event];
        /* The other events of a group come with their leader's stack. */
        if (!event_has_branches(event) || sample->rest.event != sample->event)
            continue;
        if (event != last)
            counts_runs = shows_executions(last = event);
        TRY(count_window(task, &counter->workers[batch->worker], batch, sample,
                         store_branch_stack(counter->store, sample), counts_runs));
    }
    return true;
}

static bool merge_worker(Task *task, WorkerBranches *into, const WorkerBranches *from)
{
    AUTO_FREE VEC(uint32_t) indexes = {0};
    FOR_EACH (branch, from->branches) {
        uint32_t index;
        TRY(find_branch(task, into, branch->from, branch->to, &index) &&
            vec_push(task, &indexes, index));
        into->branches.items[index].count += branch->count;
        into->branches.items[index].mispredicted += branch->mispredicted;
        into->branches.items[index].cycles += branch->cycles;
    }
    for (size_t position = 0; indexes.items && position < from->runs.capacity; position++) {
        const CountedRun *run = table_at(&from->runs, position);
        if (!run)
            continue;
        Key key =
            run_key(indexes.items[run->key.value >> 32], indexes.items[(uint32_t)run->key.value]);
        CountedRun *sum = table_insert(task, &into->runs, key);
        TRY(sum);
        cperf_run_counts a = sum->counts;
        cperf_run_counts b = run->counts;
        sum->counts =
            (cperf_run_counts){a.count + b.count, a.timed + b.timed,     a.cycles + b.cycles,
                               a.older + b.older, a.repeats + b.repeats, a.gaps + b.gaps};
    }
    /* Entries come in the order of their hashes, which would pile up in a smaller table. */
    TRY(table_reserve(task, &into->windows, from->windows.capacity / 2));
    for (size_t position = 0; position < from->windows.capacity; position++) {
        const CountedWindows *windows = table_at(&from->windows, position);
        if (windows)
            TRY(add_windows(task, into, *windows));
    }
    return task_poll(task);
}

bool branch_counter_merge(Task *task, BranchCounter *counter)
{
    for (size_t i = 1; i < MAX_WORKERS; i++) {
        TRY(merge_worker(task, counter->workers, &counter->workers[i]));
        worker_destroy(&counter->workers[i]);
    }
    return true;
}
