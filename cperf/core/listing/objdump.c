#include "listing/objdump.h"

#include "base/text.h"
#include "elf/arch.h"
#include "listing/slice.h"
#include "tools/process.h"

#include <inttypes.h>

static void forget_output(Batch *batch)
{
    while (batch->outputs.size)
        text_destroy(&batch->outputs.items[--batch->outputs.size]);
    batch->labels.size = batch->targets.size = 0;
    FOR_EACH (listing, *batch)
        *listing = (Listing){listing->function, .file = listing->file};
}

void batch_destroy(Batch *batch)
{
    forget_output(batch);
    free(batch->outputs.items);
    free(batch->labels.items);
    free(batch->targets.items);
    arena_destroy(&batch->arena);
}

/* `only` is as for objdump_parse. */
static bool run(Task *task, const Toolbox *toolbox, const Command *command, Batch *batch,
                const char *const *arguments, Cursor input, Listing *only)
{
    TRY(vec_push(task, &batch->outputs, (Text){0}));
    Text *output = &batch->outputs.items[batch->outputs.size - 1];
    /* On ARM and RISC-V, one file's attributes can change how objdump reads the next file. */
    Command objdump = *command;
    objdump.takes_many_files = !batch->items->file->attributes.name;
    TRY(process_run(task, toolbox, &objdump, arguments, input, output));
    TRY(objdump_parse(task, batch, output, only));
    FOR_EACH (listing, *batch)
        if (!listing->instructions && (!only || listing == only))
            return fail(task, CPERF_ERROR_TOOL, "%s printed no instruction at 0x%" PRIx64,
                        command->name, listing->function->address);
    return true;
}

static bool run_on_slice(Task *task, const Toolbox *toolbox, const Command *command, Batch *batch)
{
    const char *arguments[] = {"-d", "-z", "--no-show-raw-insn", INPUT_PATH, NULL};
    CLEANUP(elf_writer_destroy) ElfWriter writer = {0};
    Cursor slice;
    return slice_write(task, &writer, batch, &slice) &&
           run(task, toolbox, command, batch, arguments, slice, NULL);
}

static bool has_changed(const Listing *listing)
{
    char zip[PATH_MAX];
    return listing->function->code &&
           has_changed_since(disk_path(listing->file->path, zip), &listing->file->status);
}

/* A file that has changed, before the run or during it, leaves the listing empty. */
static bool run_directly(Task *task, const Toolbox *toolbox, const Command *command, Batch *batch,
                         Listing *listing)
{
    const cperf_function *function = listing->function;
    char start[48];
    char stop[48];
    snprintf(start, sizeof start, "--start-address=0x%" PRIx64, function->address);
    snprintf(stop, sizeof stop, "--stop-address=0x%" PRIx64, function->address + function->size);
    /* objdump can't open a member of a zip, so it is given a copy. */
    const char *path = listing->file->path;
    char zip[PATH_MAX];
    CLEANUP(elf_file_destroy) ElfFile member = {0};
    if (disk_path(path, zip) != path)
        TRY(elf_file_open(task, path, &member, NULL));
    const char *arguments[] = {
        "-d", "-z", "--no-show-raw-insn", start, stop, member.found ? INPUT_PATH : path, NULL};
    size_t labels_before = batch->labels.size;
    if (!has_changed(listing)) {
        bool is_listed = run(task, toolbox, command, batch, arguments, member.elf.file, listing);
        if (!has_changed(listing))
            return is_listed;
    }
    *listing = (Listing){listing->function, listing->file, .labels_end = labels_before};
    batch->labels.size = batch->targets.size = labels_before;
    return task_poll(task);
}

static bool run_with(Task *task, const Toolbox *toolbox, const Command *command, Batch *batch)
{
    forget_output(batch);
    if (slice_can_show(batch->items)) {
        if (run_on_slice(task, toolbox, command, batch))
            return true;
        TRY(tool_failed(task) && batch->items->file->path);
        forget_output(batch);
    }
    FOR_EACH (listing, *batch)
        TRY(run_directly(task, toolbox, command, batch, listing));
    return true;
}

static bool run_with_any(Task *task, const Toolbox *toolbox, const Arch *arch, Batch *batch)
{
    const char *programs[COUNT_OF(arch->triples) + 2];
    size_t count = 0;
    for (; arch->triples[count]; count++)
        TRY(programs[count] =
                arena_format(task, &batch->arena, "%s-objdump", arch->triples[count]));
    programs[count++] = "objdump";
    programs[count++] = "llvm-objdump";
    (void)fail(task, CPERF_ERROR_TOOL, "no objdump is on PATH");
    for (size_t i = 0; i < count; i++) {
        Command command;
        TRY(toolbox_find(task, toolbox, &batch->arena, (const char *[]){programs[i], NULL},
                         &command));
        if (command.size && run_with(task, toolbox, &command, batch))
            return true;
        TRY(tool_failed(task));
    }
    return false;
}

static bool explain_failure(Task *task, const BinaryFile *file, const Arch *arch, bool is_foreign)
{
    const char *path = file->path ? file->path : file->image->path;
    const char *cause = task->error->message;
    if (!is_foreign)
        return fail(task, CPERF_ERROR_TOOL, "cannot disassemble %s: %s", path, cause);
    if (!arch->triples[0])
        return fail(task, CPERF_ERROR_TOOL,
                    "cannot disassemble %s: %s; name an objdump for its architecture "
                    "(ELF machine %u)",
                    path, cause, file->target.machine);
    const char *triple = arch->triples[0];
    return fail(task, CPERF_ERROR_TOOL,
                "cannot disassemble %s: %s; its architecture needs %s-objdump (package "
                "binutils-%s) or llvm-objdump (package llvm)",
                path, cause, triple, arch->machine == EM_X86_64 ? "x86-64-linux-gnu" : triple);
}

bool objdump_run(Task *task, const Toolbox *toolbox, Batch *batch)
{
    const BinaryFile *file = batch->items->file;
    const Arch *arch = arch_of(file->target);
    bool is_foreign = file->target.machine && !arch_is_native(arch);
    bool is_named = toolbox->objdump.is_named;
    if ((is_named || !is_foreign) && run_with(task, toolbox, &toolbox->objdump, batch))
        return true;
    /* The objdump on PATH may itself be a cross tool. */
    if (!is_named && !is_foreign && tool_failed(task))
        is_foreign = strstr(task->error->message, "can't disassemble for architecture");
    /* A named tool may be a wrapper, with no way to see a file that is only in memory. */
    if ((is_named ? !file->path && tool_failed(task) : is_foreign) &&
        run_with_any(task, toolbox, arch, batch))
        return true;
    return tool_failed(task) && explain_failure(task, file, arch, is_foreign);
}
