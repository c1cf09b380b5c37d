#include "listing/objdump.h"

#include "base/text.h"
#include "elf/arch.h"
#include "listing/slice.h"
#include "tools/process.h"

#include <inttypes.h>

static void forget_drafts(Batch *batch)
{
    while (batch->outputs.size)
        text_destroy(&batch->outputs.items[--batch->outputs.size]);
    arena_destroy(&batch->instructions);
    batch->drafts.size = 0;
}

void batch_destroy(Batch *batch)
{
    forget_drafts(batch);
    free(batch->outputs.items);
    free(batch->drafts.items);
    arena_destroy(&batch->arena);
}

bool batch_hand_over(Task *task, Batch *batch, Binaries *binaries)
{
    for (; batch->outputs.size; batch->outputs.size--)
        TRY(vec_push(task, &binaries->texts, batch->outputs.items[batch->outputs.size - 1]));
    arena_absorb(&binaries->arena, &batch->instructions);
    return true;
}

/* Runs objdump, and checks that all functions up to the last one that it was given have drafts. */
static bool run(Task *task, const Toolbox *toolbox, const Command *command, Batch *batch,
                const char *const *arguments, Cursor input, size_t only)
{
    TRY(vec_push(task, &batch->outputs, (Text){0}));
    Text *output = &batch->outputs.items[batch->outputs.size - 1];
    /* On ARM and RISC-V, what objdump learns from one file's attributes can carry over to the next.
     */
    Command objdump = *command;
    objdump.takes_many_files = !batch->functions[0]->binary->attributes.name;
    TRY(process_run(task, toolbox, &objdump, arguments, input, output) &&
        objdump_parse(task, batch, output, only));
    size_t listed = batch->drafts.size;
    if (listed < MIN(only + 1, batch->count))
        return fail(task, CPERF_ERROR_TOOL, "%s printed no instruction at 0x%" PRIx64,
                    command->name, batch->functions[listed]->view.address);
    return true;
}

static bool run_on_slice(Task *task, const Toolbox *toolbox, const Command *command, Batch *batch)
{
    CLEANUP(elf_writer_destroy) ElfWriter writer = {0};
    Cursor slice;
    return slice_write(task, &writer, batch->functions, batch->count, &slice) &&
           run(task, toolbox, command, batch,
               (const char *[]){"-d", "-z", "--no-show-raw-insn", INPUT_PATH, NULL}, slice,
               batch->count);
}

static bool has_changed(const Function *function)
{
    return function->code && has_changed_since(function->binary->file, &function->binary->status);
}

static bool run_directly(Task *task, const Toolbox *toolbox, const Command *command, Batch *batch)
{
    bool sound = true;
    for (size_t i = 0; sound && i < batch->count; i++) {
        const Function *function = batch->functions[i];
        char start[48];
        char stop[48];
        snprintf(start, sizeof start, "--start-address=0x%" PRIx64, function->view.address);
        snprintf(stop, sizeof stop, "--stop-address=0x%" PRIx64,
                 function->view.address + function->view.size);
        const char *arguments[] = {
            "-d", "-z", "--no-show-raw-insn", start, stop, function->binary->file, NULL};
        sound =
            !has_changed(function) && run(task, toolbox, command, batch, arguments, (Cursor){0}, i);
    }
    batch->is_stale = has_changed(batch->functions[0]);
    if (batch->is_stale)
        forget_drafts(batch);
    return sound || (batch->is_stale && task_poll(task));
}

static bool run_with(Task *task, const Toolbox *toolbox, const Command *command, Batch *batch)
{
    const Function *first = batch->functions[0];
    forget_drafts(batch);
    if (slice_can_show(first)) {
        if (run_on_slice(task, toolbox, command, batch))
            return true;
        TRY(tool_failed(task) && first->binary->file && !batch->only_slices);
        forget_drafts(batch);
    }
    return run_directly(task, toolbox, command, batch);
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

static bool explain_failure(Task *task, const Binary *binary, const Arch *arch, bool is_foreign)
{
    const char *path = binary->file ? binary->file : binary->image->path;
    const char *cause = task->error->message;
    if (!is_foreign)
        return fail(task, CPERF_ERROR_TOOL, "cannot disassemble %s: %s", path, cause);
    if (!arch->triples[0])
        return fail(task, CPERF_ERROR_TOOL,
                    "cannot disassemble %s: %s; name an objdump for its architecture "
                    "(ELF machine %u)",
                    path, cause, binary->target.machine);
    const char *triple = arch->triples[0];
    return fail(task, CPERF_ERROR_TOOL,
                "cannot disassemble %s: %s; its architecture needs %s-objdump (package "
                "binutils-%s) or llvm-objdump (package llvm)",
                path, cause, triple, arch->machine == EM_X86_64 ? "x86-64-linux-gnu" : triple);
}

bool objdump_run(Task *task, const Toolbox *toolbox, Batch *batch)
{
    const Binary *binary = batch->functions[0]->binary;
    const Arch *arch = arch_of(binary->target);
    bool is_foreign = binary->target.machine && !arch_is_native(arch);
    bool is_named = toolbox->objdump.is_named;
    if ((is_named || !is_foreign) && run_with(task, toolbox, &toolbox->objdump, batch))
        return true;
    /* The objdump on PATH may itself be a cross tool. */
    if (!is_named && !is_foreign && tool_failed(task))
        is_foreign = strstr(task->error->message, "can't disassemble for architecture");
    /* A named tool may be a wrapper, with no way to see a file that is only in memory. */
    if ((is_named ? !binary->file && !batch->only_slices && tool_failed(task) : is_foreign) &&
        run_with_any(task, toolbox, arch, batch))
        return true;
    return tool_failed(task) && explain_failure(task, binary, arch, is_foreign);
}
