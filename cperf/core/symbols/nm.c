#include "symbols/nm.h"

#include "base/parallel.h"
#include "base/table.h"
#include "elf/arch.h"
#include "elf/writer.h"
#include "symbols/symbol_text.h"

/* One run. It is tried in up to two ways: GNU's fast one, then a portable one. */
typedef struct {
    NmRequest request;
    const Command *command;
    Cursor input; /* in place of the request's path */
    bool demangle;
} Run;

/* Told the format, GNU nm skips loading linker plugins, which takes ten times as long as reading a
 * small program. The generic formats suit any architecture, and hide no mapping symbols. */
static const char *format_option(const Target *target)
{
    if (target->wide)
        return target->big_endian ? "--target=elf64-big" : "--target=elf64-little";
    return target->big_endian ? "--target=elf32-big" : "--target=elf32-little";
}

static bool run_once(Task *task, const Run *run, bool is_portable, Text *output, Symbols *symbols)
{
    const NmRequest *request = &run->request;
    const char *arguments[10] = {"-p", "-S", "--defined-only"};
    size_t count = 3;
    if (!is_portable)
        arguments[count++] = format_option(request->target);
    if (request->target && arch_of(*request->target)->has_marks)
        arguments[count++] = "--special-syms";
    if (request->is_dynamic)
        arguments[count++] = "-D";
    if (run->demangle)
        arguments[count++] = "-C";
    if (run->demangle && !is_portable)
        arguments[count++] = "--no-recurse-limit";
    arguments[count] = request->path ? request->path : INPUT_PATH;
    symbols->size = 0;
    Command nm = *run->command;
    nm.takes_many_files = true;
    TRY(process_run(task, request->toolbox, &nm, arguments, run->input, output));
    TRY(parse_nm(task, output, symbols));
    if (request->expects_symbols && !symbols->size)
        return fail(task, CPERF_ERROR_TOOL, "%s printed no symbols", run->command->name);
    return true;
}

static bool run_nm(Task *task, const Run *run, Text *output, Symbols *symbols)
{
    if (run->request.target && !strstr(run->command->name, "llvm-nm")) {
        if (run_once(task, run, false, output, symbols))
            return true;
        TRY(tool_failed(task));
    }
    return run_once(task, run, true, output, symbols);
}

bool nm_list(Task *task, const NmRequest *request, Text *output, Symbols *symbols)
{
    return run_nm(task, &(Run){*request, .command = &request->toolbox->nm}, output, symbols);
}

/* Replaces names with those that nm prints for a file in which each one's value is its index. */
static bool run_on_slice(Task *task, Run run, Strings names, Arena *arena)
{
    CLEANUP(elf_writer_destroy) ElfWriter writer = {0};
    TRY(elf_writer_init(task, &writer, *run.request.target));
    Section text = {.name = ".text", .type = SHT_PROGBITS, .flags = SHF_ALLOC | SHF_EXECINSTR};
    TRY(elf_writer_add_section(task, &writer, &text));
    for (size_t i = 0; i < names.size; i++)
        TRY(elf_writer_add_symbol(task, &writer, names.items[i], i, writer.section_count - 1));
    AUTO_TEXT output = {0};
    AUTO_FREE Symbols printed = {0};
    run.request.expects_symbols = true;
    TRY(elf_writer_finish(task, &writer, &run.input) && run_nm(task, &run, &output, &printed));
    for (size_t i = 0; i < names.size; i++)
        if (printed.size != names.size || printed.items[i].address != i)
            return fail(task, CPERF_ERROR_TOOL, "%s didn't list the names that it was given",
                        run.command->name);
    for (size_t i = 0; i < names.size; i++) {
        const char *name = printed.items[i].name;
        if (!equal(name, names.items[i]))
            TRY(names.items[i] = arena_string(task, arena, name));
    }
    return true;
}

bool nm_blames_file(Task *task, const NmRequest *request)
{
    if (!tool_reported_error(task))
        return false;
    cperf_error ignored;
    CLEANUP(arena_destroy) Arena arena = {0};
    Run probe = {{request->toolbox, .target = request->target}, .command = &request->toolbox->nm};
    return run_on_slice(&(Task){&ignored, task->control}, probe,
                        (Strings){(const char *[]){"sound"}, .size = 1}, &arena);
}

/* Starting an nm costs as much as demangling this many names. */
enum { SMALLEST_BATCH = 800 };

typedef struct {
    const Toolbox *toolbox;
    bool demangle;
    Strings names;
    size_t batch_count;
    Arena arenas[MAX_WORKERS];
} Naming;

static bool name_batch(Task *task, void *context, size_t index, size_t worker)
{
    static const Target ANY = {.machine = EM_386};
    Naming *naming = context;
    const Toolbox *toolbox = naming->toolbox;
    size_t first = naming->names.size * index / naming->batch_count;
    Strings names = {naming->names.items + first,
                     .size = naming->names.size * (index + 1) / naming->batch_count - first};
    Run run = {{toolbox, .target = &ANY}, &toolbox->nm, .demangle = naming->demangle};
    if (run_on_slice(task, run, names, &naming->arenas[worker]))
        return true;
    /* A named nm may be a wrapper that sees no file of ours. */
    TRY(toolbox->nm.is_named && tool_failed(task));
    run.command = &toolbox->local_nm;
    return run_on_slice(task, run, names, &naming->arenas[worker]);
}

/* Whether it can be read back from nm's lines as it is. */
static bool fits_a_line(const char *name)
{
    return (uint8_t)name[0] > ' ' && !strpbrk(name, "\r\n");
}

bool nm_name(Task *task, const Toolbox *toolbox, const NameSlots *slots, Demangling demangling,
             Arena *arena)
{
    /* Many slots point to one name, which nm has to see only once. */
    CLEANUP(table_destroy) Table numbers = TABLE_OF(NumberEntry);
    AUTO_FREE Strings names = {0};
    FOR_EACH (slot, *slots) {
        NumberEntry *entry = table_insert(task, &numbers, key_of((uintptr_t)**slot, 0));
        TRY(entry);
        if (!entry->number && fits_a_line(**slot)) {
            TRY(vec_push(task, &names, **slot));
            entry->number = names.size;
        }
    }
    if (names.size == 0)
        return true;
    size_t batch_count = MIN(names.size / SMALLEST_BATCH + 1, worker_count());
    Naming naming = {toolbox, demangling != DEMANGLE_NONE, names, .batch_count = batch_count};
    bool is_named = run_jobs(task, name_batch, &naming, batch_count, batch_count);
    for (size_t i = 0; i < batch_count; i++)
        arena_absorb(arena, &naming.arenas[i]);
    TRY(is_named);
    if (demangling != DEMANGLE_NONE)
        TRY(demangle_rest(task, toolbox, demangling, names, arena));
    FOR_EACH (slot, *slots) {
        const NumberEntry *entry = table_find(&numbers, key_of((uintptr_t)**slot, 0));
        **slot = entry->number ? names.items[entry->number - 1] : **slot;
    }
    return true;
}
