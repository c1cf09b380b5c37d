/* The addresses are dealt out to the compilation units whose ranges hold them, and then each such
 * unit is a job. .debug_aranges would be quicker to read than the units' roots, but clang writes
 * none. */
#include "lines/dwarf.h"

#include "lines/unit.h"

/* Several units claim an address if each had a copy of an inline function. The linker keeps the
 * first copy, so the first unit is asked; if it knows nothing, the next, up to this many. */
enum { MAX_UNITS_ASKED = 4 };

/* A unit's range, as positions in the list of addresses. */
typedef struct {
    uint64_t unit; /* its root's offset, which is never 0 */
    size_t first;
    size_t end;
} Claim;

typedef struct {
    uint64_t unit;
    size_t first; /* of its queries */
    size_t count;
    const char *lost_file;
} UnitJob;

typedef struct {
    DwarfHandle handle;
    DwarfHandle supplement;
    Arena arena;
} Worker;

typedef struct {
    DebugInfo info;
    const uint64_t *addresses;
    size_t count;
    InlineChain *chains;
    VEC(Claim) claims; /* in the order of the units */
    uint64_t *asked;   /* for each address, the latest unit */
    VEC(Query) queries;
    VEC(UnitJob) jobs;
    Worker workers[MAX_WORKERS];
} Lookup;

static void lookup_destroy(Lookup **owner)
{
    Lookup *lookup = *owner;
    if (!lookup)
        return;
    for (size_t i = 0; i < MAX_WORKERS; i++) {
        dwarf_handle_destroy(&lookup->workers[i].handle);
        dwarf_handle_destroy(&lookup->workers[i].supplement);
        arena_destroy(&lookup->workers[i].arena);
    }
    debug_info_destroy(&lookup->info);
    free(lookup->claims.items);
    free(lookup->asked);
    free(lookup->queries.items);
    free(lookup->jobs.items);
    free(lookup);
}

/* libdw fills in its caches as it reads, so each thread needs handles of its own. */
static bool open_handles(Task *task, const DebugInfo *info, Worker *worker)
{
    if (worker->handle.dwarf)
        return true;
    TRY(dwarf_handle_open(task, &info->libdw, &info->sections, &worker->handle));
    if (!info->supplement.file.found)
        return true;
    TRY(dwarf_handle_open(task, &info->libdw, &info->supplement.sections, &worker->supplement));
    info->libdw.dwarf_setalt(worker->handle.dwarf, worker->supplement.dwarf);
    return true;
}

static bool add_claims(Task *task, Lookup *lookup, Die *root, bool *has_ranges)
{
    const Libdw *libdw = &lookup->info.libdw;
    uint64_t base = 0;
    uint64_t start;
    uint64_t end;
    ptrdiff_t at = 0;
    while ((at = libdw->dwarf_ranges(root, at, &base, &start, &end)) > 0) {
        *has_ranges = true;
        Claim claim = {libdw->dwarf_dieoffset(root),
                       count_below(lookup->addresses, lookup->count, sizeof(uint64_t), start),
                       count_below(lookup->addresses, lookup->count, sizeof(uint64_t), end)};
        if (claim.first < claim.end && starts_in_code(&lookup->info.file->elf, start))
            TRY(vec_push(task, &lookup->claims, claim));
    }
    return at == 0 || fail_libdw(task, libdw);
}

static bool find_claims(Task *task, Lookup *lookup)
{
    const Libdw *libdw = &lookup->info.libdw;
    TRY(open_handles(task, &lookup->info, &lookup->workers[0]));
    void *dwarf = lookup->workers[0].handle.dwarf;
    bool has_ranges = false;
    Die root = {0};
    int status;
    for (void *unit = NULL;
         (status = libdw->dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL)) == 0;) {
        if (!root.address)
            return fail_dwarf(task, "its DWARF is newer than libdw");
        TRY(add_claims(task, lookup, &root, &has_ranges));
        TRY(task_poll(task));
    }
    if (status < 0)
        return fail_libdw(task, libdw);
    /* What `perf inject --jit` writes has one unit, with a line table and no ranges. */
    if (!has_ranges && root.address)
        TRY(vec_push(task, &lookup->claims,
                     (Claim){libdw->dwarf_dieoffset(&root), 0, lookup->count}));
    return true;
}

/* Gives each address that has no chain yet to the next unit that claims it. */
static bool plan_jobs(Task *task, Lookup *lookup)
{
    AUTO_FREE bool *is_dealt = allocate(task, lookup->count, sizeof *is_dealt);
    TRY(is_dealt);
    lookup->queries.size = lookup->jobs.size = 0;
    FOR_EACH (claim, lookup->claims) {
        for (size_t i = claim->first; i < claim->end; i++) {
            if (is_dealt[i] || lookup->chains[i].size || lookup->asked[i] >= claim->unit)
                continue;
            is_dealt[i] = true;
            lookup->asked[i] = claim->unit;
            const UnitJob *latest = vec_last(&lookup->jobs);
            if (!latest || latest->unit != claim->unit)
                TRY(vec_push(task, &lookup->jobs,
                             (UnitJob){claim->unit, .first = lookup->queries.size}));
            lookup->jobs.items[lookup->jobs.size - 1].count++;
            TRY(vec_push(task, &lookup->queries, (Query){lookup->addresses[i], .index = i}));
        }
    }
    return true;
}

static bool ask_unit(Task *task, void *context, size_t index, size_t worker_number)
{
    Lookup *lookup = context;
    UnitJob *job = &lookup->jobs.items[index];
    Worker *worker = &lookup->workers[worker_number];
    const Libdw *libdw = &lookup->info.libdw;
    Queries queries = {lookup->queries.items + job->first, job->count};
    TRY(vec_sort(task, &queries));
    TRY(open_handles(task, &lookup->info, worker));
    Die root;
    if (!libdw->dwarf_offdie(worker->handle.dwarf, job->unit, &root))
        return fail_libdw(task, libdw);
    return unit_look_up(task, &lookup->info, root, queries, &worker->arena, lookup->chains,
                        &job->lost_file);
}

bool dwarf_look_up(Task *task, const Search *search, const ElfFile *file, const uint64_t *addresses,
                   size_t count, Arena *arena, InlineChain *chains)
{
    if (file->elf.type == ET_REL)
        return fail_dwarf(task, "its DWARF has yet to be relocated, as a kernel module's has");
    CLEANUP(lookup_destroy) Lookup *lookup = allocate(task, 1, sizeof *lookup);
    TRY(lookup);
    lookup->addresses = addresses;
    lookup->count = count;
    lookup->chains = memset(chains, 0, count * sizeof *chains);
    TRY(lookup->asked = allocate(task, count, sizeof *lookup->asked));

    DebugInfo *info = &lookup->info;
    info->search = search;
    info->file = file;
    const char *supplement_name;
    TRY(libdw_load(task, &info->libdw));
    TRY(debug_sections_read(task, &file->elf, "", worker_count(), &info->sections));
    TRY(supplement_open(task, info, &supplement_name));
    TRY(package_open(task, info));
    TRY(find_claims(task, lookup));

    const char *lost_file = info->supplement.file.found ? NULL : supplement_name;
    for (int round = 0; round < MAX_UNITS_ASKED; round++) {
        TRY(plan_jobs(task, lookup));
        if (!lookup->jobs.size)
            break;
        TRY(run_dwarf_jobs(task, ask_unit, lookup, lookup->jobs.size, worker_count()));
        FOR_EACH (job, lookup->jobs)
            lost_file = lost_file ? lost_file : job->lost_file;
    }
    if (lost_file)
        task_warn(task,
                  "inlined functions of %s are unknown: its debug information continues in %s, "
                  "which is missing or of another build; put that file beside it",
                  file->path, lost_file);
    for (size_t i = 0; i < MAX_WORKERS; i++)
        arena_absorb(arena, &lookup->workers[i].arena);
    return true;
}
