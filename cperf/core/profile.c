/* The public interface: runs the stages in order, and shows their results. */
#include "cperf.h"

#include "listing/listing.h"
#include "perfdata/dump.h"
#include "symbols/cache.h"
#include "symbols/labels.h"
#include "symbols/naming.h"

#include <inttypes.h>

struct cperf_profile {
    Control control; /* of the current call. Mappings belong to it. */
    TallyOptions tally_options;
    bool hot_only;
    cperf_cache *own_cache;
    Toolbox toolbox;
    Search search;
    Recording recording;
    Tally tally;
    Binaries binaries;
    VEC(cperf_hot_function) hot;
};

static bool initialize(Task *task, cperf_profile *profile, const cperf_options *options)
{
    profile->hot_only = options->hot_only;
    profile->binaries.stay_mangled = options->mangled;
    const cperf_filter *filter = &options->filter;
    bool is_filtered =
        filter->pid_count || filter->tid_count || filter->comm_count || filter->by_time;
    profile->tally_options =
        (TallyOptions){*filter, !options->hot_only || is_filtered,
                       options->stacks && !options->hot_only, options->stacks_by_period};
    recording_init(&profile->recording, NULL, false, false);
    TRY(toolbox_init(task, &profile->toolbox, options->nm, options->objdump));
    recording_init(&profile->recording, toolbox_variable(&profile->toolbox, "TMPDIR", "/tmp"),
                   profile->tally_options.stacks, options->partial);
    TRY(search_init(task, &profile->search, options, &profile->toolbox, &profile->recording));
    if (options->cache && options->shares_tools)
        profile->toolbox.shared_runs = cache_shared_runs(options->cache);
    if (!options->cache && !options->hot_only)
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
    free(profile->hot.items);
    binaries_destroy(&profile->binaries);
    tally_destroy(&profile->tally);
    recording_destroy(&profile->recording);
    search_destroy(&profile->search);
    toolbox_destroy(&profile->toolbox);
    cperf_cache_destroy(profile->own_cache);
    free(profile);
}

static void warn_about_recording(Task *task, const cperf_profile *profile)
{
    const Recording *recording = &profile->recording;
    uint64_t kept = profile->tally.recorded_samples;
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

static void warn_about_binaries(Task *task, const cperf_profile *profile)
{
    FOR_EACH (binary, profile->binaries.list) {
        if (binary->deserves_warning)
            task_warn(task, "no names for %.1f%% of the profile, in %s: %s",
                      100 * counts_share(binary->view.counts, profile->tally.totals),
                      binary->view.name, binary->view.problem);
        else if (binary->rejected)
            task_warn(task, "not using the vmlinux that was given: %s", binary->rejected);
    }
}

static bool list_hot_functions(Task *task, cperf_profile *profile, Preview *preview)
{
    Binaries *binaries = &profile->binaries;
    TRY(listing_make(task, binaries, &profile->toolbox, preview, binaries->functions.items,
                     binaries->functions.size));
    AUTO_FREE VEC(cperf_named) named = {0};
    FOR_EACH (function, binaries->functions) {
        const cperf_function *view = &(*function)->view;
        const cperf_binary *binary = &(*function)->binary->view;
        /* A file can change before objdump has read it, and then there is no code after all. */
        TRY(!(*function)->has_code ||
            (vec_push(task, &profile->hot, (cperf_hot_function){.function = view}) &&
             vec_push(task, &named,
                      (cperf_named){view->name, binary->name, binary->path, view->address})));
    }
    const char **labels = labels_make(task, &binaries->arena, named.items, named.size);
    for (size_t i = 0; labels && i < named.size; i++)
        profile->hot.items[i].name = labels[i];
    return labels;
}

/* The stages overlap: nm may start before the samples are counted, and objdump before nm is done.
 */
static bool count_and_name(Task *task, cperf_profile *profile, const cperf_source *source,
                           Preview *preview)
{
    Tally *tally = &profile->tally;
    Recording *recording = &profile->recording;
    CLEANUP(naming_destroy)
    Naming naming = {&profile->binaries, tally, &profile->search, .hot_only = profile->hot_only};
    TRY(tally_scan(task, tally, recording, source));
    /* Where many profiles are read at once, no CPU is idle. */
    bool has_idle_cpu = !profile->toolbox.shared_runs && worker_count() > 1;
    const Image *likely = has_idle_cpu ? tally_likely_file(tally, recording) : NULL;
    TRY(!likely || naming_guess(task, &naming, likely));
    TRY(tally_count(task, tally, recording, source->name, &profile->tally_options));

    AUTO_FREE Chores chores = {0};
    /* Where costs are unknown, spare workers keep a long chore from being left for last. */
    size_t workers = worker_count() * (profile->hot_only ? 1 : 2);
    return naming_plan(task, &naming, &chores) &&
           preview_plan(task, preview, &profile->binaries, &profile->toolbox, &chores, workers) &&
           run_chores(task, &chores, preview->get_ready, workers) && naming_finish(task, &naming);
}

static bool read_profile(Task *task, cperf_profile *profile, const cperf_source *source)
{
    CLEANUP(preview_destroy) Preview preview = {0};
    TRY(count_and_name(task, profile, source, &preview));
    TRY(!profile->tally_options.stacks ||
        binaries_link_calls(task, &profile->binaries, &profile->tally));
    tally_trim(&profile->tally);
    profile->search.cache = NULL;
    TRY(mappings_check(task, true)); /* before any warning about what wrong bytes said */
    warn_about_recording(task, profile);
    warn_about_binaries(task, profile);
    TRY(!profile->hot_only || list_hot_functions(task, profile, &preview));
    profile->toolbox.shared_runs = NULL;
    return true;
}

bool cperf_read(cperf_profile *profile, const cperf_source *source, const cperf_hooks *hooks,
                cperf_error *error)
{
    Task task = task_begin(&profile->control, hooks, error);
    return mappings_check(&task, read_profile(&task, profile, source));
}

bool cperf_list(cperf_profile *profile, const size_t *functions, size_t count,
                const cperf_hooks *hooks, cperf_error *error)
{
    Task task = task_begin(&profile->control, hooks, error);
    AUTO_FREE VEC(Function *) chosen = {0};
    for (size_t i = 0; i < count; i++)
        TRY(vec_push(&task, &chosen, profile->binaries.functions.items[functions[i]]));
    return mappings_check(&task, listing_make(&task, &profile->binaries, &profile->toolbox,
                                              &(Preview){0}, chosen.items, chosen.size));
}

bool cperf_find_sources(cperf_profile *profile, const size_t *functions, size_t count, bool of_hits,
                        const cperf_hooks *hooks, cperf_error *error)
{
    TRY(of_hits || cperf_list(profile, functions, count, hooks, error));
    Task task = task_begin(&profile->control, hooks, error);
    FOR_EACH (function, profile->binaries.functions)
        (*function)->wants_sources = false;
    for (size_t i = 0; i < count; i++)
        profile->binaries.functions.items[functions[i]]->wants_sources = true;
    return mappings_check(
        &task, listing_find_sources(&task, &profile->search, &profile->binaries, of_hits));
}

bool cperf_find_files(cperf_profile *profile, size_t binary, cperf_files *files,
                      const cperf_hooks *hooks, cperf_error *error)
{
    Task task = task_begin(&profile->control, hooks, error);
    return mappings_check(&task, binary_find_files(&task, &profile->search,
                                                   &profile->binaries.list.items[binary], files));
}

bool cperf_dump(cperf_profile *profile, const cperf_source *source, FILE *out,
                const cperf_hooks *hooks, cperf_error *error)
{
    Task task = task_begin(&profile->control, hooks, error);
    return mappings_check(&task, dump_recording(&task, &profile->recording, source, out));
}

const char *cperf_event_name(const cperf_profile *profile, size_t event)
{
    return profile->recording.events.list.items[event].name;
}

cperf_counts cperf_totals(const cperf_profile *profile)
{
    return profile->tally.totals;
}

uint64_t cperf_lost(const cperf_profile *profile)
{
    return profile->recording.lost;
}

bool cperf_is_partial(const cperf_profile *profile)
{
    return profile->recording.damage;
}

bool cperf_needs_unwinding(const cperf_profile *profile)
{
    FOR_EACH (total, profile->tally.totals)
        if (event_needs_unwinding(&profile->recording.events.list.items[total->event]))
            return true;
    return false;
}

cperf_machine cperf_recorded_machine(const cperf_profile *profile)
{
    const Features *features = &profile->recording.features;
    return (cperf_machine){features->command.items, features->command.size, features->hostname,
                           features->arch,          features->os_release,   features->cpu};
}

const cperf_thread *cperf_threads(const cperf_profile *profile, size_t *count)
{
    *count = profile->tally.threads.size;
    return profile->tally.threads.items;
}

const cperf_stack *cperf_stacks(const cperf_profile *profile, size_t *count)
{
    *count = profile->binaries.stacks.size;
    return profile->binaries.stacks.items;
}

const cperf_call *cperf_calls(const cperf_profile *profile)
{
    return profile->binaries.calls.items;
}

size_t cperf_binary_count(const cperf_profile *profile)
{
    return profile->binaries.list.size;
}

const cperf_binary *cperf_binary_at(const cperf_profile *profile, size_t index)
{
    return &profile->binaries.list.items[index].view;
}

size_t cperf_function_count(const cperf_profile *profile)
{
    return profile->binaries.functions.size;
}

const cperf_function *cperf_function_at(const cperf_profile *profile, size_t index)
{
    return &profile->binaries.functions.items[index]->view;
}

const cperf_hot_function *cperf_hot_functions(const cperf_profile *profile, size_t *count)
{
    *count = profile->hot.size;
    return profile->hot.items;
}
