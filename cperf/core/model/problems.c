/* Saying why a binary lacks names, and what would cure it. */
#include "model/attribute.h"

/* Why a table lacks names for some samples, to follow the binary's name; NULL if it doesn't. A few
 * samples between the functions of a full table are no problem. */
static const char *gap_in(const SymbolSource *source, Coverage coverage)
{
    ImageKind kind = source->image->kind;
    bool has_gap = coverage.unknown.size || coverage.has_nameless;
    if (!has_gap)
        return NULL;
    if (kind == IMAGE_VDSO)
        return "has names only for its entry points; install the kernel's debug symbols";
    if (source->table->embedded && coverage.has_nameless)
        return "is stripped, and the names that it still carries leave out some functions; install "
               "its debug symbols, or add their folder to debug_dirs";
    if (!source->table->is_full && !source->table->embedded)
        return "is stripped, so only exported functions have names; install its debug symbols, or "
               "add their folder to debug_dirs";
    if (coverage.has_nameless)
        return "has no symbols for some of its functions; link it without -x, or give it a "
               "debuglink to a file that has them";
    if (coverage.has_named)
        return NULL;
    if (kind == IMAGE_JIT)
        return "has a perf-PID.map that lists none of the sampled addresses; it may be another "
               "process's, or the JIT compiler was stopped before it wrote them";
    return "has no symbol at any sampled address; check that its symbols are whole, and are those "
           "of the code that ran";
}

/* The cure by debuginfod, whose servers have what distributions and CI systems built. */
static const char *debuginfod_hint(const AttributionContext *context, const SymbolSource *source)
{
    const Image *image = source->image;
    const Search *search = context->search;
    bool has_id = source->file.found
                      ? source->file.elf.build_id.size
                      : image->build_id.size && !(image->id_is_listed && image->replaced);
    if (!has_id || search->debuginfod || context->scope.needs_code)
        return "";
    if (search->has_servers)
        return "; or pass debuginfod=True, to fetch it by its build id";
    bool is_packaged =
        image->kind != IMAGE_FILE || starts_with(image->path, "/lib") ||
        (starts_with(image->path, "/usr/") && !starts_with(image->path, "/usr/local/"));
    return is_packaged
               ? "; or set DEBUGINFOD_URLS to your distribution's server, and pass debuginfod=True"
               : "";
}

static bool set_problem(Task *task, const AttributionContext *context, const SymbolSource *source,
                        Coverage coverage, Attribution *attribution)
{
    cperf_binary *binary = attribution->binary;
    Arena *arena = &attribution->arena;
    const char *hint = debuginfod_hint(context, source);
    if (!source->table)
        return (binary->problem = source->problem.text[0] ? arena_format(task, arena, "%s%s",
                                                                         source->problem.text, hint)
                                                          : "skipped, as its code can't be shown");
    const char *gap = gap_in(source, coverage);
    const char *name = source->image->kind == IMAGE_FILE ? binary->path : binary->name;
    if (!gap)
        return true;
    if (source->table->damage)
        TRY(gap = arena_format(
                task, arena,
                "is stripped, and %s; install its debug symbols, or add their folder to debug_dirs",
                source->table->damage));
    return (binary->problem = arena_format(task, arena, "%s %s%s", name, gap,
                                           source->table->is_full ? "" : hint));
}

static bool deserves_warning(const AttributionContext *context, const SymbolSource *source,
                             cperf_counts unnamed)
{
    ImageKind kind = source->image->kind;
    /* Stripped code with frames can still be told apart and listed, so that is no surprise. */
    if (kind == IMAGE_UNMAPPED || (source->table && source->table->frames.count))
        return false;
    /* Whoever wants only code can expect none of the kernel's, the vdso's or a JIT compiler's. */
    if (context->scope.needs_code && kind != IMAGE_FILE)
        return false;
    return counts_share(unnamed, context->totals) > CPERF_HOT_SHARE;
}

bool explain_missing_names(Task *task, const AttributionContext *context,
                           const SymbolSource *source, Coverage coverage, Attribution *attribution)
{
    cperf_binary *binary = attribution->binary;
    Arena *arena = &attribution->arena;
    TRY(set_problem(task, context, source, coverage, attribution));
    if (binary->problem)
        task_log(task, "binary %s: %s", binary->path, binary->problem);
    else
        task_log(task, "binary %s: named from %s", binary->path,
                 attribution->file->path ? attribution->file->path : "a list of symbols");
    /* It goes with the first binary that it leaves short of names. */
    const char *failure =
        binary->problem ? debuginfod_take_warning(context->search->debuginfod) : NULL;
    cperf_counts unnamed = source->table ? coverage.unknown : binary->counts;
    if (binary->problem && deserves_warning(context, source, unnamed))
        return (attribution->warning = arena_format(
                    task, arena, "no names for %.1f%% of the profile, in %s: %s%s%s",
                    100 * counts_share(unnamed, context->totals), binary->name, binary->problem,
                    failure ? "; also, " : "", failure ? failure : ""));
    if (failure)
        return (attribution->warning = failure);
    if (source->vmlinux_problem.text[0])
        return (attribution->warning =
                    arena_format(task, arena, "not using the vmlinux that was given: %s",
                                 source->vmlinux_problem.text));
    return true;
}
