#include "symbols/nm.h"

#include "base/parallel.h"
#include "base/table.h"
#include "base/text.h"
#include "elf/writer.h"

void nm_destroy(NmRun *run)
{
    process_destroy(&run->process);
}

/* Told the format, GNU nm skips loading linker plugins, which takes ten times as long as reading a
 * small program. The generic formats suit any architecture, and hide no mapping symbols. */
static const char *format_option(const Target *target)
{
    if (target->wide)
        return target->big_endian ? "--target=elf64-big" : "--target=elf64-little";
    return target->big_endian ? "--target=elf32-big" : "--target=elf32-little";
}

static Cursor input_of(const NmRun *run)
{
    return run->path ? (Cursor){0} : run->contents;
}

static bool start_alone(Task *task, NmRun *run)
{
    return process_start(task, &run->process, run->toolbox, &run->sized, run->arguments,
                         input_of(run));
}

/* A small file waits for nm_finish, to share a run with others. */
bool nm_start(Task *task, NmRun *run)
{
    run->is_portable |= !run->target || strstr(run->command->name, "llvm-nm");
    const char **arguments = run->arguments;
    size_t count = 0;
    arguments[count++] = "-p";
    /* The POSIX format is a fifth shorter. A wrapper may know only the usual one. */
    bool is_large = run->contents.left > 256 << 10;
    bool is_terse = is_large && !run->is_portable && !run->command->is_named && !run->demangle;
    run->sized = *run->command;
    run->sized.needs_memory = is_large;
    run->sized.takes_many_files = true;
    run->format = is_terse ? NM_POSIX : NM_BSD;
    arguments[count++] = is_terse ? "-P" : "-S";
    arguments[count++] = "--defined-only";
    if (!run->is_portable)
        arguments[count++] = format_option(run->target);
    if (run->target && arch_of(*run->target)->has_marks)
        arguments[count++] = "--special-syms";
    if (run->dynamic)
        arguments[count++] = "-D";
    if (run->demangle)
        arguments[count++] = "-C";
    if (run->demangle && !run->is_portable)
        arguments[count++] = "--no-recurse-limit";
    arguments[count++] = run->path ? run->path : INPUT_PATH;
    arguments[count] = NULL;
    process_destroy(&run->process);
    return (run->toolbox->shared_runs && run->target && !is_large) || start_alone(task, run);
}

static bool finish(Task *task, NmRun *run, Text *output)
{
    if (run->process.command)
        return process_finish(task, &run->process, output);
    return process_run(task, run->toolbox, &run->sized, run->arguments, input_of(run), output);
}

/* After a failure: starts the portable way, if that is still to be tried. */
static bool start_again(Task *task, NmRun *run)
{
    TRY(!run->is_portable && tool_failed(task));
    run->is_portable = true;
    return nm_start(task, run);
}

static bool take_symbols(Task *task, NmRun *run, SymbolTable *table, Symbols *symbols)
{
    const Arch *arch = arch_of(*run->target);
    if (run->format == NM_BSD)
        return finish(task, run, &table->listing) &&
               parse_nm(task, &table->listing, table, arch, NM_BSD, symbols);
    /* It is a large file, so its lines are parsed while nm prints more. */
    for (Text lines;;) {
        TRY(process_follow(task, &run->process, &table->arena, &lines));
        if (!lines.items)
            return true;
        TRY(parse_nm(task, &lines, table, arch, NM_POSIX, symbols));
    }
}

bool nm_finish(Task *task, NmRun *run, SymbolTable *table, Symbols *symbols)
{
    for (size_t first = symbols->size;; symbols->size = first) {
        if (take_symbols(task, run, table, symbols) &&
            (!run->expects_symbols || symbols->size > first ||
             fail(task, CPERF_ERROR_TOOL, "%s printed no symbols", run->command->name)))
            return true;
        TRY(start_again(task, run));
    }
}

/* Runs nm on a new file in which each name's value is its index. */
static bool run_on_names(Task *task, NmRun request, const Strings *names, Text *output)
{
    CLEANUP(elf_writer_destroy) ElfWriter writer = {0};
    TRY(elf_writer_init(task, &writer, *request.target));
    for (size_t i = 0; i < names->size; i++)
        TRY(elf_writer_add_symbol(task, &writer, names->items[i], i, SHN_ABS));
    CLEANUP(nm_destroy) NmRun run = request;
    run.process = NO_PROCESS;
    TRY(elf_writer_finish(task, &writer, &run.contents) && nm_start(task, &run));
    while (!finish(task, &run, output))
        TRY(start_again(task, &run));
    return true;
}

bool nm_blames_file(Task *task, const NmRun *run)
{
    if (!tool_failed(task) || strstr(task->error->message, "was killed by signal"))
        return false;
    cperf_error ignored;
    AUTO_TEXT output = {0};
    Strings names = {(const char *[]){"_sound"}, 1, 1};
    NmRun probe = {run->toolbox, run->command, .target = run->target};
    return run_on_names(&(Task){&ignored, task->control}, probe, &names, &output) &&
           strstr(output.items, "_sound");
}

bool demangle_later(Task *task, NameSlots *slots, const char **name)
{
    bool is_mangled = starts_with(*name, "_Z") || starts_with(*name, "_R"); /* C++ or Rust */
    return !is_mangled || vec_push(task, slots, name);
}

static bool demangle_with(Task *task, const Toolbox *toolbox, const Command *command, Arena *arena,
                          Strings *names)
{
    static const Target ANY = {.machine = EM_386};
    AUTO_TEXT output = {0};
    TRY(run_on_names(task, (NmRun){toolbox, command, .target = &ANY, .demangle = true}, names,
                     &output));
    AUTO_FREE Strings results = {0};
    Lines lines = lines_of(&output);
    for (char *line; (line = next_line(&lines));) {
        uint64_t index;
        const char *letter = strstr(line, " a ");
        if (!letter || !parse_hex(&line, &index) || index != results.size)
            continue;
        const char *name = arena_copy(task, arena, letter + 3, strlen(letter + 3));
        TRY(name && vec_push(task, &results, name));
    }
    if (results.size != names->size)
        return fail(task, CPERF_ERROR_TOOL, "%s -C didn't list the names that it was given",
                    command->name);
    for (size_t i = 0; i < results.size; i++)
        names->items[i] = results.items[i];
    return true;
}

/* Starting an nm costs as much as demangling this many names. */
enum { SMALLEST_SHARE = 800 };

typedef struct {
    const Toolbox *toolbox;
    Strings *names;
    size_t shares;
    Arena arenas[MAX_WORKERS];
} Demangling;

static bool demangle_share(Task *task, void *context, size_t index, size_t worker)
{
    Demangling *all = context;
    const Toolbox *toolbox = all->toolbox;
    Arena *arena = &all->arenas[worker];
    size_t first = all->names->size * index / all->shares;
    Strings names = {all->names->items + first,
                     .size = all->names->size * (index + 1) / all->shares - first};
    /* A named nm may be a wrapper that sees no file of ours. */
    return demangle_with(task, toolbox, &toolbox->nm, arena, &names) ||
           (toolbox->nm.is_named && tool_failed(task) &&
            demangle_with(task, toolbox, &toolbox->local_nm, arena, &names));
}

bool demangle(Task *task, const Toolbox *toolbox, Arena *arena, const NameSlots *slots)
{
    CLEANUP(table_destroy) Table numbers = TABLE_OF(NumberEntry);
    AUTO_FREE Strings names = {0};
    FOR_EACH (slot, *slots) {
        NumberEntry *entry = table_insert(task, &numbers, key_of((uintptr_t)**slot, 0));
        TRY(entry && (entry->number || vec_push(task, &names, **slot)));
        entry->number = entry->number ? entry->number : names.size;
    }
    if (names.size == 0)
        return true;
    Demangling all = {toolbox, &names,
                      .shares = MIN(names.size / SMALLEST_SHARE + 1, worker_count())};
    bool sound = run_jobs(task, demangle_share, &all, all.shares, all.shares);
    for (size_t i = 0; i < all.shares; i++)
        arena_absorb(arena, &all.arenas[i]);
    TRY(sound);
    FOR_EACH (slot, *slots) {
        const NumberEntry *entry = table_find(&numbers, key_of((uintptr_t)**slot, 0));
        **slot = names.items[entry->number - 1];
    }
    return true;
}
