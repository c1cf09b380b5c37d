#include "listing/listing.h"

#include "base/sort.h"
#include "listing/slice.h"

/* Starting an objdump costs about as much as disassembling this many bytes. */
enum { SMALLEST_SHARE = 8 << 10 };

typedef struct {
    Function *function;
    const Draft *draft;
} Drafted;

typedef struct {
    const Toolbox *toolbox;
    VEC(Drafted) drafted;
    VEC(Function *) functions; /* grouped by batch */
    VEC(Batch) batches;
} Plan;

static void plan_destroy(Plan *plan)
{
    FOR_EACH (batch, plan->batches)
        batch_destroy(batch);
    free(plan->batches.items);
    free(plan->drafted.items);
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
static bool make_plan(Task *task, Plan *plan, const Preview *preview, Function *const *functions,
                      size_t count, size_t workers)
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
        const Draft *draft = preview_find(preview, function);
        if (draft) {
            TRY(vec_push(task, &plan->drafted, (Drafted){function, draft}));
            continue;
        }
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
static bool write_label(Task *task, Arena *arena, const Label *label)
{
    const char *name =
        label->symbol ? symbol_shown_name(task, arena, label->symbol, label->name) : "";
    TRY(name);
    const char *before = label->instruction->text;
    size_t sizes[] = {strlen(before), strlen(name), strlen(label->after) + 1};
    char *out = arena_reserve(task, arena,
                              sizes[0] + sizes[1] + sizes[2] + sizeof " <+0x0123456789abcdef>", 1);
    TRY(label->instruction->text = out);
    out = mempcpy(out, before, sizes[0]);
    if (label->symbol) {
        out = mempcpy(stpcpy(out, " <"), name, sizes[1]);
        if (label->target != label->symbol->address)
            out = put_hex(stpcpy(out, "+0x"), label->target - label->symbol->address);
        *out++ = '>';
    }
    memcpy(out, label->after, sizes[2]);
    return true;
}

static bool disassemble(Task *task, void *context, size_t index, size_t worker)
{
    (void)worker;
    const Plan *plan = context;
    Batch *batch = &plan->batches.items[index];
    return objdump_run(task, plan->toolbox, batch) && task_advance(task, batch->count);
}

static bool collect_drafts(Task *task, Plan *plan, Binaries *binaries)
{
    const Binary *stale = NULL;
    FOR_EACH (batch, plan->batches) {
        if (batch->is_stale && stale != batch->functions[0]->binary) {
            stale = batch->functions[0]->binary;
            task_warn(task,
                      "no code for %s: it has changed since the profile was loaded, and objdump "
                      "needs the file itself; list its functions before you rebuild it",
                      stale->file);
        }
        for (size_t i = 0; i < batch->count; i++)
            TRY(batch->is_stale
                    ? list_without_code(batch->functions[i])
                    : vec_push(task, &plan->drafted,
                               (Drafted){batch->functions[i], &batch->drafts.items[i]}));
        TRY(batch_hand_over(task, batch, binaries));
    }
    return true;
}

static bool name_labels(Task *task, const Plan *plan, Binaries *binaries)
{
    AUTO_FREE NameSlots names = {0};
    FOR_EACH (drafted, plan->drafted) {
        FOR_EACH (label, drafted->draft->labels) {
            label->symbol = symbol_table_label(drafted->function->binary->table, label->target);
            label->name = label->symbol ? label->symbol->name : NULL;
            TRY(!label->symbol || demangle_later(task, &names, &label->name));
        }
    }
    return binaries_finish_names(task, binaries, plan->toolbox, &names);
}

/* A sample belongs to the last instruction that starts at or before it. */
static bool list_with_code(Task *task, Function *function, const Draft *draft)
{
    Arena *arena = &function->binary->arena;
    cperf_function *view = &function->view;
    FOR_EACH (label, draft->labels)
        TRY(write_label(task, arena, label));
    AUTO_FREE Sum sum = {0};
    for (size_t i = 0, hit = 0; hit < view->hit_count; i++) {
        for (; hit < view->hit_count &&
               (i + 1 == draft->count ||
                view->hits[hit].address < draft->instructions[i + 1].address);
             hit++)
            TRY(sum_add_all(task, &sum, view->hits[hit].counts));
        TRY(!sum.size || sum_take(task, &sum, arena, &draft->instructions[i].counts));
    }
    view->instructions = draft->instructions;
    view->instruction_count = draft->count;
    return task_poll(task);
}

bool listing_make(Task *task, Binaries *binaries, const Toolbox *toolbox, Preview *preview,
                  Function *const *functions, size_t count)
{
    CLEANUP(plan_destroy) Plan plan = {.toolbox = toolbox};
    size_t workers = worker_count();
    TRY(make_plan(task, &plan, preview, functions, count, workers));
    task_begin_stage(task, "disassembling", plan.functions.size);
    TRY(run_jobs(task, disassemble, &plan, plan.batches.size, 2 * workers));
    FOR_EACH (batch, preview->batches)
        TRY(batch_hand_over(task, batch, binaries));
    TRY(collect_drafts(task, &plan, binaries) && name_labels(task, &plan, binaries));
    FOR_EACH (drafted, plan.drafted)
        TRY(list_with_code(task, drafted->function, drafted->draft));
    return task_end_stage(task);
}
