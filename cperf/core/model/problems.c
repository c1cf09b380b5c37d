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
    const char *gap = source->table ? gap_in(source, coverage) : NULL;
    const char *name = source->image->kind == IMAGE_FILE ? binary->path : binary->name;
    if (gap && source->table->damage)
        TRY(binary->problem = arena_format(task, arena,
                                           "%s is stripped, and %s; install its debug symbols, or "
                                           "add their folder to debug_dirs",
                                           name, source->table->damage));
    else if (gap)
        TRY(binary->problem = arena_format(task, arena, "%s %s", name, gap));
    else if (!source->table && source->problem.text[0])
        TRY(binary->problem = arena_format(task, arena, "%s", source->problem.text));
    else if (!source->table)
        binary->problem = "skipped, as its code can't be shown";

    if (binary->problem)
        task_log(task, "binary %s: %s", binary->path, binary->problem);
    else
        task_log(task, "binary %s: named from %s", binary->path,
                 attribution->file->path ? attribution->file->path : "a list of symbols");
    if (binary->problem &&
        deserves_warning(context, source, source->table ? coverage.unknown : binary->counts))
        return (attribution->warning =
                    arena_format(task, arena, "no names for %.1f%% of the profile, in %s: %s",
                                 100 * counts_share(binary->counts, context->totals), binary->name,
                                 binary->problem));
    if (source->vmlinux_problem.text[0])
        return (attribution->warning =
                    arena_format(task, arena, "not using the vmlinux that was given: %s",
                                 source->vmlinux_problem.text));
    return true;
}
