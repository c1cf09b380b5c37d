#include "symbols/binaries.h"

#include "base/parallel.h"
#include "base/text.h"

typedef struct {
    Binaries *binaries;
    const Tally *tally;
    const Search *search;
    bool hot_only;
    const Image *kernel;

} Resolver;

void binaries_destroy(Binaries *binaries)
{
    FOR_EACH (binary, binaries->list) {
        symbol_table_release(&binary->table);
        FOR_EACH (text, binary->texts)
            text_destroy(text); free(binary->texts.items);
        free(binary->functions.items);
        free(binary->spots.items);
        arena_destroy(&binary->arena);
    }
    free(binaries->list.items);
    free((void *)binaries->functions.items);
    free(binaries->stacks.items);
    free(binaries->calls.items);
    arena_destroy(&binaries->arena);
}

static bool is_in_kernel(const Binary *binary)
{
    return binary->image->kind == IMAGE_KERNEL || binary->image->kind == IMAGE_MODULE;
}

static const char *name_of(const Image *image)
{
    return image->kind == IMAGE_KERNEL ? "[kernel]"
           : image->kind == IMAGE_JIT  ? "[jit]"
                                       : base_name(image->path);
}

static bool list_binaries(Task *task, Binaries *binaries, const Tally *tally)
{
    AUTO_FREE Sum sum = {0};
    for (size_t i = 0; i < tally->counters.size;) {
        uint32_t group = counter_group(&tally->counters.items[i]);
        const Image *image = &tally->history.images.list.items[group];
        Binary binary = {.view = {name_of(image), .path = image->path},
                         .image = image,
                         .counters.items = &tally->counters.items[i]};
        for (; i < tally->counters.size && counter_group(&tally->counters.items[i]) == group;
             i++, binary.counters.size++)
            TRY(sum_add(task, &sum, counter_count(&tally->counters.items[i])));
        TRY(sum_take(task, &sum, &binaries->arena, &binary.view.counts));
        if (image->build_id.size)
            TRY(binary.view.build_id = arena_format(task, &binaries->arena, "%s",
                                                    build_id_hex(&image->build_id).text));
        TRY(vec_push(task, &binaries->list, binary));
    }
    return vec_sort_hottest_first(task, &binaries->list, view.counts, tally->totals);
}

static bool read_file(Task *task, const Resolver *resolver, const Image *image, Origin *origin)
{
    TRY(search_binary(task, resolver->search, image, &origin->file, &origin->problem));
    origin->uses_segments = image->kind == IMAGE_FILE || image->kind == IMAGE_VDSO;
    if (origin->file.found)
        return elf_symbols_read(task, resolver->search, image, origin);
    return image->kind != IMAGE_FILE || origin->problem.file_exists ||
           remote_symbols_read(task, resolver->search, image, origin);
}

static bool read_kernel(Task *task, const Resolver *resolver, Binary *binary, Origin *origin)
{
    const Search *search = resolver->search;
    const Image *image = binary->image;
    TRY(search_binary(task, search, image, &origin->file, &origin->problem));
    if (origin->problem.file_exists)
        TRY(binary->rejected = arena_format(task, &binary->arena, "%s", origin->problem.text));
    TRY(!origin->file.found || elf_symbols_read(task, search, image, origin));
    if (origin->table && !origin->table->is_full)
        problem_set(&origin->problem, true,
                    "%s is stripped; give the vmlinux from the kernel's build or debug package",
                    origin->file.path);
    else if (origin->table && kernel_shift(image, origin->table, &origin->shift, &origin->problem))
        return true;
    if (search->vmlinux && !binary->rejected)
        TRY(binary->rejected = arena_format(task, &binary->arena, "%s", origin->problem.text));
    origin_destroy(origin);
    origin->has_code = false;
    origin->shift = 0;
    problem_set(&origin->problem, false,
                "the recorded kernel is not the running one, nor in perf's build-id cache; "
                "give its vmlinux, or a copy of its /proc/kallsyms");
    return resolver->hot_only || kallsyms_read(task, search, image, image, origin);
}

static bool read_module(Task *task, const Resolver *resolver, const Image *image, Origin *origin)
{
    TRY(kallsyms_read(task, resolver->search, resolver->kernel, image, origin));
    if (origin->table)
        return true;
    bool is_compressed = strstr(base_name(image->path), ".ko.");
    problem_set(&origin->problem, is_compressed,
                "the module is in no kallsyms at hand, and its file is %s; give a copy of "
                "the recorded machine's /proc/kallsyms",
                is_compressed ? "compressed" : "missing");
    TRY(read_file(task, resolver, image, origin));
    origin->shift = origin->table ? -image->start : 0;
    origin->has_code = false; /* Its calls and addresses are blanks until it is loaded. */
    return true;
}

static bool read_origin(Task *task, const Resolver *resolver, Binary *binary, Origin *origin)
{
    const Image *image = binary->image;
    switch (image->kind) {
    case IMAGE_FILE:
    case IMAGE_VDSO:
        return read_file(task, resolver, image, origin);
    case IMAGE_KERNEL:
        return read_kernel(task, resolver, binary, origin);
    case IMAGE_MODULE:
        return resolver->hot_only || read_module(task, resolver, image, origin);
    case IMAGE_JIT:
        return resolver->hot_only || jit_symbols_read(task, resolver->search, image, origin);
    case IMAGE_KSYMBOL:
        return ksymbol_read(task, image, origin);
    default:
        problem_set(&origin->problem, false,
                    "no recorded map covers these addresses: records were lost (record with a "
                    "larger -m), the code is a guest's, or a sample skidded into the kernel");
        return true;
    }
}

/* Why a table lacks names for some samples, to follow the binary's name; NULL if it doesn't. A few
 * samples between the functions of a full table are no problem. */
static const char *gap_in(const Binary *binary, const SymbolTable *table)
{
    bool has_unknown = binary->unknown.size;
    if (binary->image->kind == IMAGE_VDSO)
        return has_unknown || binary->has_frame_samples
                   ? "has names only for its entry points; install the kernel's debug symbols"
                   : NULL;
    if (!table->is_full && (has_unknown || binary->has_frame_samples))
        return "is stripped, so only exported functions have names; install its debug symbols, or "
               "add their folder to debug_dirs";
    if (binary->has_frame_samples)
        return "has no symbols for some of its functions; link it without -x, or give it a "
               "debuglink to a file that has them";
    if (binary->has_named_samples || !has_unknown)
        return NULL;
    if (binary->image->kind == IMAGE_JIT)
        return "has a perf-PID.map that lists none of the sampled addresses; it may be another "
               "process's, or the JIT compiler was stopped before it wrote them";
    return "has no symbol at any sampled address; check that its symbols are whole, and are those "
           "of the code that ran";
}

static bool explain(Task *task, const Resolver *resolver, Binary *binary, const Origin *origin)
{
    const Image *image = binary->image;
    const SymbolTable *table = origin->table;
    const char **problem = &binary->view.problem;
    const char *gap = table ? gap_in(binary, table) : NULL;
    if (!table)
        TRY(*problem = arena_format(task, &binary->arena, "%s", origin->problem.text));
    else if (gap)
        TRY(*problem =
                arena_format(task, &binary->arena, "%s %s",
                             image->kind == IMAGE_FILE ? image->path : binary->view.name, gap));
    /* Stripped code with frames can still be told apart and listed, so that is no surprise. */
    binary->deserves_warning = *problem && !(table && table->frames.size) &&
                               image->kind != IMAGE_UNMAPPED &&
                               (image->kind == IMAGE_FILE || !resolver->hot_only) &&
                               counts_share(table ? binary->unknown : binary->view.counts,
                                            resolver->tally->totals) > HOT_SHARE;
    task_log(task, "binary %s: %s%s", image->path, *problem ? *problem : "named from ",
             *problem       ? ""
             : binary->file ? binary->file
                            : "a list of symbols");
    return true;
}

static bool resolve(Task *task, const Resolver *resolver, Binary *binary)
{
    if (resolver->hot_only &&
        counts_share(binary->view.counts, resolver->tally->totals) <= HOT_SHARE) {
        task_log(task, "binary %s: too few samples to hold a hot function", binary->image->path);
        return task_advance(task, 1);
    }
    CLEANUP(origin_destroy) Origin origin = {0};
    TRY(read_origin(task, resolver, binary, &origin));
    if (!origin.table)
        problem_set(&origin.problem, false, "skipped, as its code can't be shown");
    return binary_attribute(task, binary, &origin, resolver->tally, resolver->hot_only) &&
           explain(task, resolver, binary, &origin) && task_advance(task, 1);
}

/* Job 0 is the kernel with its modules, which share a kallsyms. The running one takes longest of
 * all. */
static bool resolve_job(Task *task, void *context, size_t index, size_t worker)
{
    (void)worker;
    const Resolver *resolver = context;
    if (index > 0) {
        Binary *binary = &resolver->binaries->list.items[index - 1];
        return is_in_kernel(binary) || resolve(task, resolver, binary);
    }
    FOR_EACH (binary, resolver->binaries->list)
        TRY(!is_in_kernel(binary) || resolve(task, resolver, binary));
    return true;
}

static bool rank_functions(Task *task, Binaries *binaries, cperf_counts totals)
{
    typedef struct {
        cperf_counts counts;
        Function *function;
    } Ranked;
    AUTO_FREE VEC(Ranked) ranked = {0};
    FOR_EACH (binary, binaries->list) {
        FOR_EACH (function, binary->functions) {
            function->view.binary = (size_t)(binary - binaries->list.items);
            TRY(vec_push(task, &ranked, (Ranked){function->view.counts, function}));
        }
    }
    TRY(vec_sort_hottest_first(task, &ranked, counts, totals));
    FOR_EACH (entry, ranked) {
        Function *function = entry->function;
        function->index = binaries->functions.size;
        TRY(vec_push(task, &binaries->functions, function));
    }
    return true;
}

bool binaries_resolve(Task *task, Binaries *binaries, const Tally *tally, const Search *search,
                      bool hot_only)
{
    TRY(list_binaries(task, binaries, tally));
    task_begin_stage(task, "naming", binaries->list.size);
    Resolver resolver = {binaries, tally, search, .hot_only = hot_only};
    FOR_EACH (image, tally->history.images.list)
        if (image->kind == IMAGE_KERNEL && !resolver.kernel)
            resolver.kernel = image;
    size_t jobs = 0;
    FOR_EACH (binary, binaries->list) {
        jobs += !hot_only || (binary->image->kind == IMAGE_FILE &&
                              counts_share(binary->view.counts, tally->totals) > HOT_SHARE);
    }
    /* With spare workers, short jobs fill the gaps that long ones leave, and don't queue behind
     * them. */
    size_t workers = 2 * worker_count();
    TRY(run_jobs(task, resolve_job, &resolver, binaries->list.size + 1, MIN(jobs, workers)));
    TRY(rank_functions(task, binaries, tally->totals));
    AUTO_FREE NameSlots names = {0};
    return (hot_only || binaries_finish_names(task, binaries, search->toolbox, &names)) &&
           task_end_stage(task);
}

bool binaries_finish_names(Task *task, Binaries *binaries, const Toolbox *toolbox, NameSlots *names)
{
    FOR_EACH (function, binaries->functions)
        TRY(binaries->names_are_finished || demangle_later(task, names, &(*function)->view.name));
    TRY(binaries->stay_mangled || demangle(task, toolbox, &binaries->arena, names));
    if (binaries->names_are_finished)
        return true;
    FOR_EACH (function, binaries->functions) {
        cperf_function *view = &(*function)->view;
        if ((*function)->symbol && view->name != (*function)->symbol->name)
            view->symbol = (*function)->symbol->name;
        TRY(!(*function)->symbol || (view->name = symbol_shown_name(
                                         task, &binaries->arena, (*function)->symbol, view->name)));
    }
    binaries->names_are_finished = true;
    return true;
}
