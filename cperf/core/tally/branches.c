#include "tally/branches.h"

#include "perfdata/branch_stack.h"

enum {
    CHUNK_SIZE = 32,    /* entries whose counters are fetched together */
    LONGEST_RUN = 4096, /* in bytes, of nearly all */
};

void branch_counter_init(BranchCounter *counter, const Store *store)
{
    counter->store = store;
    for (size_t i = 0; i < MAX_WORKERS; i++)
        counter->workers[i] = (WorkerBranches){.windows = TABLE_OF(CountedWindows)};
}

static void worker_destroy(WorkerBranches *own)
{
    free(own->branches.items);
    free(own->branch_index.slots);
    free(own->runs.items);
    free(own->run_index.slots);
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

HOT_INLINE uint32_t hash_of_branch(ImageOffset from, ImageOffset to)
{
    return (uint32_t)key_hash(
        (Key){from.offset + ((uint64_t)from.image << 40), to.offset + ((uint64_t)to.image << 40)});
}

/* From the hashes of its branches, so that it is known before they have been found. */
HOT_INLINE uint32_t hash_of_run(uint32_t earlier, uint32_t later)
{
    return earlier * 0x9e3779b1U + later;
}

/* The next two need this first. */
static bool make_room(Task *task, WorkerBranches *own, size_t branches, size_t runs)
{
    return vec_reserve(task, &own->branches, own->branches.size + branches + 1) &&
           vec_reserve(task, &own->runs, own->runs.size + runs + 1) &&
           row_index_reserve(task, &own->branch_index, branches) &&
           row_index_reserve(task, &own->run_index, runs);
}

HOT_INLINE uint32_t find_branch(WorkerBranches *own, uint32_t hash, ImageOffset from,
                                ImageOffset to)
{
    size_t step = 0;
    for (uint32_t row; (row = row_index_next(&own->branch_index, hash, &step)) != NO_ROW;)
        if (is_same_place(own->branches.items[row].from, from) &&
            is_same_place(own->branches.items[row].to, to))
            return row;
    own->branches.items[own->branches.size++] = (CountedBranch){from, .to = to};
    return row_index_add(&own->branch_index, hash, step);
}

HOT_INLINE CountedRun *find_run(WorkerBranches *own, uint32_t hash, uint32_t earlier,
                                uint32_t later)
{
    size_t step = 0;
    for (uint32_t row; (row = row_index_next(&own->run_index, hash, &step)) != NO_ROW;)
        if (own->runs.items[row].earlier == earlier && own->runs.items[row].later == later)
            return &own->runs.items[row];
    own->runs.items[own->runs.size++] = (CountedRun){earlier, .later = later};
    return &own->runs.items[row_index_add(&own->run_index, hash, step)];
}

/* `older` runs of its window have been counted. */
HOT_INLINE void count_run(WorkerBranches *own, CountedRun *run, uint16_t cycles, uint64_t older)
{
    uint64_t gap = ++own->runs_seen - run->last_seen;
    bool is_timed = cycles && cycles != UINT16_MAX; /* at which the processor stops counting */
    run->last_seen = own->runs_seen;
    run->counts.count++;
    run->counts.timed += is_timed;
    run->counts.cycles += is_timed ? cycles : 0;
    run->counts.older += older;
    run->counts.repeats += gap <= older;
    run->counts.gaps += gap <= older ? gap : 0;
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

/* One sample's entries, which are read oldest first. */
typedef struct {
    Cursor entries;
    size_t unread;
    bool counts_runs;
    uint64_t runs;
    /* Of the last entry: */
    bool starts_run;
    uint64_t target;
    uint32_t hash;
    uint32_t row;
} Window;

typedef struct {
    ImageOffset from;
    ImageOffset to;
    uint32_t hash;
    uint32_t run_hash;
    uint16_t cycles;
    bool is_mispredicted;
    bool ends_run;
} Located;

/* Returns how many it stored. */
static size_t locate_chunk(const WorkerBranches *own, const SampleBatch *batch,
                           const Sample *sample, Window *window, Located chunk[CHUNK_SIZE])
{
    size_t size = 0;
    while (size < CHUNK_SIZE && window->unread) {
        BranchEntry entry = branch_entry(window->entries, --window->unread);
        bool is_usable = window->counts_runs && !entry.is_empty && !entry.is_disruption;
        bool ends_run = is_usable && window->starts_run && window->target <= entry.from;
        window->starts_run = is_usable;
        window->target = entry.to;
        if (entry.is_empty)
            continue;
        ImageOffset from = locate(batch, sample, entry.from);
        ImageOffset to = locate(batch, sample, entry.to);
        uint32_t hash = hash_of_branch(from, to);
        uint32_t run_hash = hash_of_run(window->hash, hash);
        window->hash = hash;
        chunk[size++] =
            (Located){from, to, hash, run_hash, entry.cycles, entry.is_mispredicted, ends_run};
        row_index_prefetch(&own->branch_index, hash);
        row_index_prefetch(&own->run_index, run_hash);
    }
    return size;
}

HOT_INLINE void prefetch_row(const void *row, size_t size)
{
    __builtin_prefetch(row);
    __builtin_prefetch((const char *)row + size - 1);
}

static void count_chunk(WorkerBranches *own, Window *window, const Located *chunk, size_t size)
{
    for (const Located *each = chunk; each < chunk + size; each++) {
        uint32_t branch = row_index_next(&own->branch_index, each->hash, &(size_t){0});
        uint32_t run = row_index_next(&own->run_index, each->run_hash, &(size_t){0});
        if (branch != NO_ROW)
            prefetch_row(&own->branches.items[branch], sizeof(CountedBranch));
        if (run != NO_ROW)
            prefetch_row(&own->runs.items[run], sizeof(CountedRun));
    }
    for (const Located *each = chunk; each < chunk + size; each++) {
        uint32_t row = find_branch(own, each->hash, each->from, each->to);
        own->branches.items[row].count++;
        own->branches.items[row].mispredicted += each->is_mispredicted;
        own->branches.items[row].cycles += each->cycles;
        if (each->ends_run)
            count_run(own, find_run(own, each->run_hash, window->row, row), each->cycles,
                      window->runs++);
        window->row = row;
    }
}

/* That is where the sample is, unless the last branch can't have led straight there: as when a
 * sample is in the kernel, and only the user's branches are recorded. */
static ImageOffset end_of_window(const SampleBatch *batch, const Sample *sample, BranchEntry last)
{
    if (last.is_empty || sample->ip - last.to < LONGEST_RUN)
        return batch_locate(batch, sample, sample->mode, sample->ip);
    return locate(batch, sample, last.to);
}

static bool count_window(Task *task, WorkerBranches *own, const SampleBatch *batch,
                         const Sample *sample, Cursor entries, bool counts_runs)
{
    Window window = {entries, entries.left / BRANCH_ENTRY_SIZE, .counts_runs = counts_runs};
    if (!window.unread)
        return true;
    ImageOffset place = end_of_window(batch, sample, branch_entry(entries, 0));
    Key key = key_of(place.offset, place.image);
    table_prefetch(&own->windows, key);
    TRY(make_room(task, own, window.unread, window.unread));
    while (window.unread) {
        Located chunk[CHUNK_SIZE];
        count_chunk(own, &window, chunk, locate_chunk(own, batch, sample, &window, chunk));
    }
    return !window.runs || add_windows(task, own, (CountedWindows){key, 1, window.runs});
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
    AUTO_FREE struct {
        uint32_t hash;
        uint32_t row;
    } *moved = allocate(task, from->branches.size, sizeof *moved);
    TRY(moved);
    FOR_EACH (branch, from->branches) {
        TRY(make_room(task, into, 1, 0));
        uint32_t hash = hash_of_branch(branch->from, branch->to);
        uint32_t row = find_branch(into, hash, branch->from, branch->to);
        moved[branch - from->branches.items] = (__typeof__(*moved)){hash, row};
        into->branches.items[row].count += branch->count;
        into->branches.items[row].mispredicted += branch->mispredicted;
        into->branches.items[row].cycles += branch->cycles;
    }
    FOR_EACH (run, from->runs) {
        TRY(make_room(task, into, 0, 1));
        uint32_t hash = hash_of_run(moved[run->earlier].hash, moved[run->later].hash);
        CountedRun *sum = find_run(into, hash, moved[run->earlier].row, moved[run->later].row);
        cperf_run_counts a = sum->counts;
        cperf_run_counts b = run->counts;
        sum->counts =
            (cperf_run_counts){a.count + b.count, a.timed + b.timed,     a.cycles + b.cycles,
                               a.older + b.older, a.repeats + b.repeats, a.gaps + b.gaps};
    }
    /* Entries come in the order of their hashes, which would pile up in a smaller table. */
    TRY(table_reserve(task, &into->windows, from->windows.capacity / 2));
    FOR_EACH_ENTRY (CountedWindows, windows, &from->windows)
        TRY(add_windows(task, into, *windows));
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
