#include "listing/listing.h"

#include "base/parallel.h"
#include "base/sort.h"
#include "listing/objdump.h"
#include "listing/slice.h"

#include <inttypes.h>

/* Starting an objdump costs about as much as disassembling this many bytes. */
enum { SMALLEST_SHARE = 8 << 10 };

typedef struct {
    const Toolbox *toolbox;
    VEC(Function *) functions; /* grouped by batch */
    VEC(Batch) batches;
} Plan;

static void plan_destroy(Plan *plan)
{
    FOR_EACH (batch, plan->batches)
        batch_destroy(batch);
    free(plan->batches.items);
    free((void *)plan->functions.items);
}

/* One instruction for each sampled address. */
static bool list_without_code(Function *function)
{
    function->has_code = false;
    function->view.instructions = function->view.hits;
    function->view.instruction_count = function->view.hit_count;
    return true;
}

/* Cuts the functions into batches, of one binary each, that keep all workers busy. */
static bool make_plan(Task *task, Plan *plan, Function *const *functions, size_t count,
                      size_t workers)
{
    typedef struct {
        uint64_t order;
        Function *function;
    } Entry;
    AUTO_FREE VEC(Entry) entries = {0};
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        Function *function = functions[i];
        if (function->view.instructions)
            continue;
        uint64_t order = (uint64_t)function->view.binary << 32 |
                         (uint64_t)(function - function->binary->functions.items);
        TRY(function->has_code ? vec_push(task, &entries, (Entry){order, function})
                               : list_without_code(function));
        total += function->has_code ? function->view.size : 0;
    }
    TRY(vec_sort(task, &entries) && vec_reserve(task, &plan->functions, entries.size));
    uint64_t share = MAX(total / workers, SMALLEST_SHARE);
    uint64_t filled = 0;
    FOR_EACH (entry, entries) {
        Function *function = entry->function;
        Batch *batch = vec_last(&plan->batches);
        if (!batch || batch->functions[0]->binary != function->binary ||
            batch->count == MAX_SLICE_FUNCTIONS || filled + function->view.size / 2 > share ||
            !slice_can_show(function) || !slice_can_show(batch->functions[0])) {
            TRY(vec_push(task, &plan->batches,
                         (Batch){.functions = plan->functions.items + plan->functions.size}));
            filled = 0;
        }
        plan->functions.items[plan->functions.size++] = function;
        plan->batches.items[plan->batches.size - 1].count++;
        filled += function->view.size;
    }
    return true;
}

static char *put_hex(char *out, uint64_t value)
{
    for (int shift = (63 - __builtin_clzll(value | 1)) / 4 * 4; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[value >> shift & 0xf];
    return out;
}

/* A third of all lines have a label, so this does without printf. */
static const char *text_of(Task *task, Arena *arena, const CodeLine *line)
{
    if (!line->after_label)
        return line->text;
    const char *name =
        line->label ? symbol_shown_name(task, arena, line->label, line->label_name) : "";
    char *text =
        name ? arena_allocate(task, arena,
                              strlen(line->text) + strlen(name) + strlen(line->after_label) +
                                  sizeof " <+0x0123456789abcdef>",
                              1)
             : NULL;
    if (!text)
        return NULL;
    char *out = stpcpy(text, line->text);
    if (line->label) {
        out = stpcpy(stpcpy(out, " <"), name);
        if (line->target != line->label->address)
            out = put_hex(stpcpy(out, "+0x"), line->target - line->label->address);
        *out++ = '>';
    }
    memcpy(out, line->after_label, strlen(line->after_label) + 1);
    return text;
}

static bool disassemble(Task *task, void *context, size_t index, size_t worker)
{
    (void)worker;
    const Plan *plan = context;
    Batch *batch = &plan->batches.items[index];
    TRY(objdump_run(task, plan->toolbox, batch));
    const SymbolTable *table = batch->functions[0]->binary->table;
    FOR_EACH (line, batch->lines) {
        line->label = line->after_label ? symbol_table_label(table, line->target) : NULL;
        line->label_name = line->label ? line->label->name : NULL;
    }
    return task_advance(task, batch->count);
}

/* A sample belongs to the last instruction that starts at or before it. */
static bool list_with_code(Task *task, Function *function, const CodeLine *lines, size_t count)
{
    Arena *arena = &function->binary->arena;
    AUTO_FREE Sum sum = {0};
    cperf_instruction *instructions = arena_allocate(task, arena, count, sizeof *instructions);
    TRY(instructions);
    size_t hit = 0;
    for (size_t i = 0; i < count; i++) {
        instructions[i].address = lines[i].address;
        TRY(instructions[i].text = text_of(task, arena, &lines[i]));
        for (; hit < function->view.hit_count &&
               (i + 1 == count || function->view.hits[hit].address < lines[i + 1].address);
             hit++)
            TRY(sum_add_all(task, &sum, function->view.hits[hit].counts));
        TRY(sum_take(task, &sum, arena, &instructions[i].counts));
    }
    function->view.instructions = instructions;
    function->view.instruction_count = count;
    return true;
}

static bool list_batch(Task *task, Batch *batch)
{
    /* Most instructions' text stays where objdump's output has it. */
    Binary *binary = batch->functions[0]->binary;
    while (batch->outputs.size) {
        TRY(vec_push(task, &binary->texts, batch->outputs.items[batch->outputs.size - 1]));
        batch->outputs.size--;
    }
    for (size_t i = 0, end = 0; i < batch->count; i++) {
        size_t start = end;
        while (end < batch->lines.size && batch->lines.items[end].function == i)
            end++;
        Function *function = batch->functions[i];
        TRY(end > start ? list_with_code(task, function, &batch->lines.items[start], end - start)
                        : list_without_code(function));
    }
    return task_poll(task);
}

bool listing_make(Task *task, Binaries *binaries, const Toolbox *toolbox,
                  Function *const *functions, size_t count)
{
    CLEANUP(plan_destroy) Plan plan = {.toolbox = toolbox};
    size_t workers = worker_count();
    TRY(make_plan(task, &plan, functions, count, workers));
    task_begin_stage(task, "disassembling", plan.functions.size);
    TRY(run_jobs(task, disassemble, &plan, plan.batches.size, 2 * workers));

    AUTO_FREE NameSlots names = {0};
    FOR_EACH (batch, plan.batches)
        FOR_EACH (line, batch->lines)
            TRY(!line->label || demangle_later(task, &names, &line->label_name));
    TRY(binaries_finish_names(task, binaries, toolbox, &names));
    const Binary *stale = NULL;
    FOR_EACH (batch, plan.batches) {
        if (batch->is_stale && stale != batch->functions[0]->binary) {
            stale = batch->functions[0]->binary;
            task_warn(task,
                      "no code for %s: it has changed since the profile was loaded, and objdump "
                      "needs the "
                      "file itself; list its functions before you rebuild it",
                      stale->file);
        }
        TRY(list_batch(task, batch));
    }
    return task_end_stage(task);
}
