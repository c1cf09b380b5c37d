#include "symbols/naming.h"

/* In microseconds: for nm to start, and for it and cperf to go through a thousand symbols. */
enum { NM_START_COST = 1500, THOUSAND_SYMBOLS_COST = 550 };

static bool is_in_kernel(const Binary *binary)
{
    return binary->image->kind == IMAGE_KERNEL || binary->image->kind == IMAGE_MODULE;
}

static bool read_file(Task *task, const Naming *naming, Origin *origin)
{
    const Image *image = origin->image;
    TRY(origin_find_file(task, naming->search, origin));
    origin->uses_segments = image->kind == IMAGE_FILE || image->kind == IMAGE_VDSO;
    if (origin->file.found)
        return elf_symbols_read(task, naming->search, origin);
    return image->kind != IMAGE_FILE || origin->problem.file_exists ||
           remote_symbols_read(task, naming->search, origin);
}

static bool read_kernel(Task *task, const Naming *naming, Binary *binary, Origin *origin)
{
    const Search *search = naming->search;
    const Image *image = binary->image;
    TRY(origin_find_file(task, search, origin));
    if (origin->problem.file_exists)
        TRY(binary->rejected = arena_format(task, &binary->arena, "%s", origin->problem.text));
    TRY(!origin->file.found || elf_symbols_read(task, search, origin));
    if (origin->table && !origin->table->is_full)
        problem_set(&origin->problem, true,
                    "%s is stripped; give the vmlinux from the kernel's build or debug package",
                    origin->file.path);
    else if (origin->table && kernel_shift(image, origin->table, &origin->shift, &origin->problem))
        return true;
    if (search->vmlinux && !binary->rejected)
        TRY(binary->rejected = arena_format(task, &binary->arena, "%s", origin->problem.text));
    origin_clear(origin);
    problem_set(&origin->problem, false,
                "the recorded kernel is not the running one, nor in perf's build-id cache; "
                "give its vmlinux, or a copy of its /proc/kallsyms");
    return naming->hot_only || kallsyms_read(task, search, image, origin);
}

static bool read_module(Task *task, const Naming *naming, Origin *origin)
{
    const Image *image = origin->image;
    TRY(kallsyms_read(task, naming->search, naming->kernel, origin));
    if (origin->table)
        return true;
    bool is_compressed = strstr(base_name(image->path), ".ko.");
    problem_set(&origin->problem, is_compressed,
                "the module is in no kallsyms at hand, and its file is %s; give a copy of "
                "the recorded machine's /proc/kallsyms",
                is_compressed ? "compressed" : "missing");
    TRY(read_file(task, naming, origin));
    origin->shift = origin->table ? -image->start : 0;
    origin->has_code = false; /* Its calls and addresses are blanks until it is loaded. */
    return true;
}

static bool read_origin(Task *task, const Naming *naming, Binary *binary, Origin *origin)
{
    switch (binary->image->kind) {
    case IMAGE_FILE:
    case IMAGE_VDSO:
        return read_file(task, naming, origin);
    case IMAGE_KERNEL:
        return read_kernel(task, naming, binary, origin);
    case IMAGE_MODULE:
        return naming->hot_only || read_module(task, naming, origin);
    case IMAGE_JIT:
        return naming->hot_only || jit_symbols_read(task, naming->search, origin);
    case IMAGE_KSYMBOL:
        return ksymbol_read(task, origin);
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

static bool explain(Task *task, const Naming *naming, Binary *binary, const Origin *origin)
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
    binary->deserves_warning =
        *problem && !(table && table->frames.size) && image->kind != IMAGE_UNMAPPED &&
        (image->kind == IMAGE_FILE || !naming->hot_only) &&
        counts_are_hot(table ? binary->unknown : binary->view.counts, naming->tally->totals);
    task_log(task, "binary %s: %s%s", image->path, *problem ? *problem : "named from ",
             *problem       ? ""
             : binary->file ? binary->file
                            : "a list of symbols");
    return true;
}

static bool is_wanted(const Naming *naming, const Binary *binary)
{
    return !naming->hot_only || counts_are_hot(binary->view.counts, naming->tally->totals);
}

static bool name_binary(Task *task, void *context, size_t index, size_t worker)
{
    (void)worker;
    const Naming *naming = context;
    Binary *binary = &naming->binaries->list.items[index];
    CLEANUP(origin_destroy) Origin *origin = binary->origin;
    binary->origin = NULL;
    TRY(origin || (origin = origin_create(task, binary->image)));
    TRY(read_origin(task, naming, binary, origin));
    if (origin->is_cold) {
        task_log(task, "binary %s: its samples are too spread for a hot function",
                 binary->image->path);
        return task_advance(task, 1);
    }
    if (!origin->table)
        problem_set(&origin->problem, false, "skipped, as its code can't be shown");
    return binary_attribute(task, binary, origin, naming->tally, naming->hot_only) &&
           explain(task, naming, binary, origin) && task_advance(task, 1);
}

/* The kernel and its modules share a kallsyms, so they are one chore. */
static bool name_kernel(Task *task, void *context, size_t index, size_t worker)
{
    const Naming *naming = context;
    for (; index < naming->binaries->list.size; index++) {
        const Binary *binary = &naming->binaries->list.items[index];
        TRY(!is_in_kernel(binary) || !is_wanted(naming, binary) ||
            name_binary(task, context, index, worker));
    }
    return true;
}

/* Finds the binary's file, and makes a forecast. `cost` is how long naming it should then take. */
static bool look_ahead(Task *task, const Naming *naming, Binary *binary, uint64_t *cost)
{
    *cost = 0;
    ImageKind kind = binary->image->kind;
    if (kind != IMAGE_FILE && kind != IMAGE_KERNEL)
        return true;
    TRY(binary->origin || (binary->origin = origin_create(task, binary->image)));
    Origin *origin = binary->origin;
    TRY(origin_find_file(task, naming->search, origin));
    if (!origin->file.found)
        return true;
    const Elf *elf = &origin->file.elf;
    Forecast *forecast = &binary->forecast;
    TRY(kind != IMAGE_FILE ||
        forecast_make(task, forecast, elf, binary->counters, naming->tally->totals));
    /* A named nm may know of symbols that the file doesn't show, so nothing rules it out. */
    if (forecast->is_cold && !naming->search->toolbox->nm.is_named)
        origin->forecast = forecast;
    /* A debug file would have about a symbol for each frame. */
    size_t symbols = elf_symbol_count(elf, elf_symbol_list(elf));
    if (elf_section_named(elf, ".gnu_debuglink"))
        symbols = MAX(symbols, forecast->frame_count);
    if (origin->forecast)
        origin_stop_nm(origin);
    else
        *cost = NM_START_COST + symbols * THOUSAND_SYMBOLS_COST / 1000;
    return task_poll(task);
}

void naming_destroy(Naming *naming)
{
    origin_destroy(&naming->head_start);
    FOR_EACH (binary, naming->binaries->list)
        origin_destroy(&binary->origin);
}

bool naming_guess(Task *task, Naming *naming, const Image *image)
{
    return (naming->head_start = origin_create(task, image)) &&
           elf_symbols_start(task, naming->search, naming->head_start);
}

static void settle_guess(Naming *naming)
{
    FOR_EACH (binary, naming->binaries->list) {
        if (naming->head_start && naming->head_start->image == binary->image &&
            is_wanted(naming, binary)) {
            binary->origin = naming->head_start;
            naming->head_start = NULL;
        }
    }
    origin_destroy(&naming->head_start);
}

/* Without forecasts, the hottest binaries go first, after the kernel: the running one takes longest
 * of all. */
bool naming_plan(Task *task, Naming *naming, Chores *chores)
{
    Binaries *binaries = naming->binaries;
    TRY(binaries_list(task, binaries, naming->tally));
    task_begin_stage(task, "naming", binaries->list.size);
    settle_guess(naming);
    FOR_EACH (image, naming->tally->history.images.list)
        if (image->kind == IMAGE_KERNEL && !naming->kernel)
            naming->kernel = image;
    bool has_kernel = false;
    for (size_t index = 0; index < binaries->list.size; index++) {
        Binary *binary = &binaries->list.items[index];
        Chore chore = {binaries->list.size - index, name_binary, naming, index};
        if (!is_wanted(naming, binary)) {
            task_log(task, "binary %s: too few samples to hold a hot function",
                     binary->image->path);
            TRY(task_advance(task, 1));
            continue;
        }
        if (is_in_kernel(binary)) {
            if (has_kernel)
                continue;
            has_kernel = true;
            chore = (Chore){binaries->list.size + 1, name_kernel, naming, index};
        }
        TRY((!naming->hot_only || look_ahead(task, naming, binary, &chore.cost)) &&
            vec_push(task, chores, chore));
    }
    return true;
}

bool naming_finish(Task *task, const Naming *naming)
{
    Binaries *binaries = naming->binaries;
    AUTO_FREE NameSlots names = {0};
    return binaries_rank_functions(task, binaries, naming->tally->totals) &&
           (naming->hot_only ||
            binaries_finish_names(task, binaries, naming->search->toolbox, &names)) &&
           task_end_stage(task);
}
