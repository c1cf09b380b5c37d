/* The public interface: it runs the stages in order. */
#include "cperf.h"

#include "listing/listing.h"
#include "locate/jit_dumps.h"
#include "locate/zip_members.h"
#include "perfdata/dump.h"
#include "symbols/cache.h"

#include <inttypes.h>

struct cperf_profile {
    Control control;       /* of the current call. Mappings belong to it. */
    cperf_options options; /* What its strings point to is gone once it has been read. */
    cperf_cache *own_cache;
    Toolbox toolbox;
    Search search;
    Recording recording;
    History history;
    Model model;
    Rows rows;
    Arena names;
};

static bool initialize(Task *task, cperf_profile *profile, const cperf_options *options)
{
    profile->options = *options;
    /* A stack or a row can be in any function, so they need them all. */
    bool has_all_functions = options->scope.min_share == 0 && !options->scope.needs_code;
    profile->options.stacks &= has_all_functions;
    profile->options.rows &= has_all_functions;
    recording_init(&profile->recording, NULL, false, false);
    TRY(toolbox_init(task, &profile->toolbox, options->nm, options->objdump));
    recording_init(&profile->recording, toolbox_variable(&profile->toolbox, "TMPDIR", "/tmp"),
                   profile->options.stacks, options->partial);
    profile->recording.store.keep_details = profile->options.rows || options->filter.cpu_count;
    profile->recording.store.wants_branches = options->branches;
    TRY(search_init(task, &profile->search, options, &profile->toolbox, &profile->recording));
    if (options->cache && options->shares_tools)
        profile->toolbox.shared_runs = cache_shared_runs(options->cache);
    /* Symbol tables in a cache are copies, which later listings can rely on. */
    if (!options->cache && !options->scope.lists_now)
        TRY(profile->search.cache = profile->own_cache = cperf_cache_create(task->error));
    return true;
}

cperf_profile *cperf_create(const cperf_options *options, cperf_error *error)
{
    Control control;
    Task task = task_begin(&control, NULL, error);
    cperf_profile *profile = allocate(&task, 1, sizeof *profile);
    if (profile && initialize(&task, profile, options))
        return profile;
    cperf_destroy(profile);
    return NULL;
}

void cperf_destroy(cperf_profile *profile)
{
    if (!profile)
        return;
    arena_destroy(&profile->names);
    rows_destroy(&profile->rows);
    model_destroy(&profile->model);
    history_destroy(&profile->history);
    recording_destroy(&profile->recording);
    search_destroy(&profile->search);
    toolbox_destroy(&profile->toolbox);
    cperf_cache_destroy(profile->own_cache);
    free(profile);
}

static void warn_about_recording(Task *task, const Recording *recording, uint64_t kept)
{
    if (recording->damage)
        task_warn(task, "%s; this profile has only the %" PRIu64 " samples that are whole",
                  recording->damage, kept);
    double lost_share = (double)recording->lost / MAX((double)recording->lost + (double)kept, 1);
    if (lost_share > 0.01)
        task_warn(task,
                  "perf lost %" PRIu64
                  " samples (%.1f%%), so counts are too low; record with a larger -m or a "
                  "lower -F",
                  recording->lost, 100 * lost_share);
    sideband_warn(task, &recording->events.sideband);
}

static bool describe_recording(Task *task, const Recording *recording, cperf_tables *tables)
{
    const Features *features = &recording->features;
    tables->machine =
        (cperf_machine){features->command.items, features->command.size, features->hostname,
                        features->arch,          features->os_release,   features->cpu};
    tables->lost = recording->lost;
    tables->throttled = recording->events.sideband.throttling.nanoseconds;
    tables->is_partial = recording->damage;
    FOR_EACH (event, recording->events.list)
        TRY(vec_push(task, &tables->events, event->name));
    return true;
}

/* Of the history, only the images and names are still needed. */
static void forget_samples(cperf_profile *profile)
{
    History *history = &profile->history;
    rows_destroy(&profile->rows);
    recording_close(&profile->recording);
    free(history->changes.items);
    history->changes = (__typeof__(history->changes)){0};
}

static bool fill_tables(Task *task, cperf_profile *profile, const cperf_source *source)
{
    Model *model = &profile->model;
    Recording *recording = &profile->recording;
    History *history = &profile->history;
    CLEANUP(tally_destroy) Tally tally = {.rows = profile->options.rows ? &profile->rows : NULL};
    TRY(tally_scan(task, history, recording, source));
    /* A branch can lead to any function. */
    if (store_keeps_branches(&recording->store))
        profile->options.scope =
            (cperf_scope){.skips_threads = profile->options.scope.skips_threads};
    CLEANUP(found_files_destroy)
    FoundFiles files = found_files_create(&profile->search, &history->images);
    profile->search.found = &files;
    TRY(zip_members_split(task, &profile->search, history) &&
        jit_dumps_read(task, &history->images, &files));
    TRY(tally_count(task, history, recording, source->name, &profile->options, &files,
                    &model->arena, &tally));
    if (!tally.rows)
        forget_samples(profile);
    TRY(mappings_check(task, true)); /* before any warning about what wrong bytes said */
    warn_about_recording(task, recording, tally.summary.samples);
    TRY(model_build(task, model, &profile->search, &history->images, &tally,
                    profile->options.scope));
    return describe_recording(task, recording, &model->tables);
}

/* Neither of these two jobs needs the other's result, so objdump and nm run side by side. */
static bool list_or_name(Task *task, void *context, size_t job, size_t worker)
{
    (void)worker;
    cperf_profile *profile = context;
    Model *model = &profile->model;
    bool demangle = !profile->options.mangled;
    if (job == 1 || !profile->options.scope.lists_now)
        return model_name_functions(task, model, &profile->toolbox, demangle, &profile->names);
    AUTO_FREE VEC(uint32_t) all = {0};
    for (uint32_t number = 0; number < model->tables.functions.size; number++)
        TRY(vec_push(task, &all, number));
    return listing_make(task, model, &profile->toolbox, demangle ? DEMANGLE_QUICKLY : DEMANGLE_NONE,
                        all.items, all.size);
}

bool cperf_read(cperf_profile *profile, const cperf_source *source, const cperf_hooks *hooks,
                cperf_error *error)
{
    Task task = task_begin(&profile->control, hooks, error);
    bool is_read = fill_tables(&task, profile, source);
    bool lists_now = profile->options.scope.lists_now;
    is_read = is_read && run_jobs(&task, list_or_name, profile, lists_now ? 2 : 1, 2);
    if (lists_now)
        model_drop_symbols(&profile->model);
    profile->search.cache = NULL;
    profile->search.found = NULL;
    profile->toolbox.shared_runs = NULL;
    return mappings_check(&task, is_read);
}

const cperf_tables *cperf_tables_of(const cperf_profile *profile)
{
    return &profile->model.tables;
}

bool cperf_read_rows(cperf_profile *profile, uint64_t count, const cperf_row_sink *sink,
                     const cperf_hooks *hooks, cperf_error *error)
{
    Task task = task_begin(&profile->control, hooks, error);
    bool is_read = rows_read(&task, &profile->rows, count, sink);
    if (!is_read || !rows_are_left(&profile->rows))
        forget_samples(profile);
    return mappings_check(&task, is_read);
}

bool cperf_list(cperf_profile *profile, const uint32_t *functions, size_t count,
                const cperf_hooks *hooks, cperf_error *error)
{
    Task task = task_begin(&profile->control, hooks, error);
    return mappings_check(&task,
                          listing_make(&task, &profile->model, &profile->toolbox,
                                       profile->options.mangled ? DEMANGLE_NONE : DEMANGLE_ALL,
                                       functions, count));
}

bool cperf_find_units(cperf_profile *profile, const cperf_hooks *hooks, cperf_error *error)
{
    Task task = task_begin(&profile->control, hooks, error);
    return mappings_check(&task, model_find_units(&task, &profile->model));
}

bool cperf_find_lines(cperf_profile *profile, size_t binary, const uint64_t *addresses,
                      size_t count, cperf_inline_chain *chains, const cperf_hooks *hooks,
                      cperf_error *error)
{
    Task task = task_begin(&profile->control, hooks, error);
    return mappings_check(&task, model_find_lines(&task, &profile->model, &profile->search, binary,
                                                  addresses, count, chains));
}

bool cperf_find_files(cperf_profile *profile, size_t binary, cperf_files *files,
                      const cperf_hooks *hooks, cperf_error *error)
{
    Task task = task_begin(&profile->control, hooks, error);
    return mappings_check(
        &task, model_find_files(&task, &profile->model, &profile->search, binary, files));
}

bool cperf_dump(cperf_profile *profile, const cperf_source *source, FILE *out,
                const cperf_hooks *hooks, cperf_error *error)
{
    Task task = task_begin(&profile->control, hooks, error);
    return mappings_check(&task, dump_recording(&task, &profile->recording, source, out));
}
