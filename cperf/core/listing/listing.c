#include "listing/listing.h"

#include "listing/objdump.h"
#include "listing/slice.h"
#include "maps/jit_dump.h"
#include "symbols/nm.h"

/* Starting an objdump costs about as much as disassembling this many bytes. */
enum { SMALLEST_BATCH = 8 << 10 };

typedef struct {
    uint64_t order; /* what make_plan sorts by: the size, then the slice group, then the batch */
    Listing listing;
} Entry;

typedef VEC(Entry) Entries;

typedef struct {
    const Toolbox *toolbox;
    Demangling demangling;
    VEC(Listing) listings; /* batch after batch */
    VEC(Batch) batches;
} Plan;

static void plan_destroy(Plan *plan)
{
    FOR_EACH (batch, plan->batches)
        batch_destroy(batch);
    free(plan->batches.items);
    free(plan->listings.items);
}

/* Takes functions that can share a batch, longest first, and puts each in the batch with the least
 * code so far. An entry's `order` becomes its batch's number, and then its binary's. */
static bool assign_batches(Task *task, Entry *entries, size_t count, size_t *batch_count)
{
    typedef struct {
        uint64_t bytes;
        size_t functions;
    } Load;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += entries[i].listing.function->size;
    size_t parallel = (size_t)MIN(MIN(worker_count(), count), total / SMALLEST_BATCH + 1);
    size_t batches = MAX(parallel, (count - 1) / MAX_SLICE_FUNCTIONS + 1);
    AUTO_FREE Load *loads = allocate(task, batches, sizeof *loads);
    TRY(loads);
    for (size_t i = 0; i < count; i++) {
        const cperf_function *function = entries[i].listing.function;
        Load *least = loads;
        for (Load *load = loads; load < loads + batches; load++)
            least = load->bytes < least->bytes ? load : least;
        least->bytes =
            ++least->functions == MAX_SLICE_FUNCTIONS ? UINT64_MAX : least->bytes + function->size;
        entries[i].order =
            (uint64_t)(*batch_count + (size_t)(least - loads)) << 32 | function->binary;
    }
    *batch_count += batches;
    return true;
}

static bool make_plan(Task *task, Plan *plan, Entries *entries)
{
    TRY(vec_sort(task, entries));
    FOR_EACH (entry, *entries)
        entry->order = slice_group(&entry->listing);
    TRY(vec_sort(task, entries));
    size_t batch_count = 0;
    for (size_t start = 0, end; start < entries->size; start = end) {
        end = start + count_up_to(entries->items + start, entries->size - start, sizeof(Entry),
                                  entries->items[start].order);
        TRY(assign_batches(task, entries->items + start, end - start, &batch_count));
    }
    TRY(vec_sort(task, entries) && vec_reserve(task, &plan->listings, entries->size));
    FOR_EACH (entry, *entries) {
        TRY(vec_push(task, &plan->listings, entry->listing));
        if (entry == entries->items || entry[-1].order >> 32 != entry->order >> 32)
            TRY(vec_push(task, &plan->batches, (Batch){.items = vec_last(&plan->listings)}));
        plan->batches.items[plan->batches.size - 1].size++;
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
static bool write_label(Task *task, Arena *arena, const Label *label, const SymbolQuery *target)
{
    const Symbol *symbol = &target->symbol;
    const char *name = symbol->name ? symbol_shown_name(task, arena, symbol, symbol->name) : "";
    TRY(name);
    const char *before = label->instruction->text;
    size_t sizes[] = {strlen(before), strlen(name), strlen(label->after) + 1};
    char *out = arena_reserve(task, arena,
                              sizes[0] + sizes[1] + sizes[2] + sizeof " <+0x0123456789abcdef>", 1);
    TRY(label->instruction->text = out);
    out = mempcpy(out, before, sizes[0]);
    if (symbol->name) {
        out = mempcpy(stpcpy(out, " <"), name, sizes[1]);
        if (target->address != symbol->address)
            out = put_hex(stpcpy(out, "+0x"), target->address - symbol->address);
        *out++ = '>';
    }
    memcpy(out, label->after, sizes[2]);
    return true;
}

/* JIT code at an invented address refers to the wrong places, once they are outside it. */
static void drop_false_labels(const Batch *batch)
{
    size_t start = 0;
    FOR_EACH (listing, *batch) {
        const cperf_function *function = listing->function;
        bool has_moved =
            listing->file->image->kind == IMAGE_JIT && function->address >= FIRST_INVENTED_ADDRESS;
        for (; start < listing->labels_end; start++)
            if (has_moved && batch->targets.items[start].symbol.address != function->address)
                batch->targets.items[start].symbol.name = NULL;
    }
}

/* Puts in the names of the addresses that a batch's instructions refer to. */
static bool add_labels(Task *task, const Plan *plan, Batch *batch)
{
    SymbolQuery *targets = batch->targets.items;
    size_t start = 0;
    FOR_EACH (listing, *batch) {
        if (listing != vec_last(batch) && listing[1].file == listing->file)
            continue;
        if (listing->labels_end > start)
            TRY(symbol_table_find(task, listing->file->table, FIND_LABEL, targets + start,
                                  listing->labels_end - start, &batch->arena));
        start = listing->labels_end;
    }
    drop_false_labels(batch);
    AUTO_FREE NameSlots slots = {0};
    FOR_EACH (target, batch->targets)
        if (plan->demangling && target->symbol.name && is_mangled(target->symbol.name))
            TRY(vec_push(task, &slots, &target->symbol.name));
    TRY(nm_name(task, plan->toolbox, &slots, plan->demangling, &batch->arena));
    for (size_t i = 0; i < batch->labels.size; i++)
        TRY(write_label(task, &batch->arena, &batch->labels.items[i], &targets[i]));
    return true;
}

static bool list_batch(Task *task, void *context, size_t index, size_t worker)
{
    (void)worker;
    const Plan *plan = context;
    Batch *batch = &plan->batches.items[index];
    return objdump_run(task, plan->toolbox, batch) && add_labels(task, plan, batch) &&
           task_advance(task, batch->size);
}

static bool keep_batch(Task *task, Model *model, Batch *batch, const BinaryFile **warned)
{
    for (; batch->outputs.size; batch->outputs.size--)
        TRY(vec_push(task, &model->texts, batch->outputs.items[batch->outputs.size - 1]));
    arena_absorb(&model->arena, &batch->arena);
    FOR_EACH (listing, *batch) {
        listing->function->instructions = listing->instructions;
        listing->function->instruction_count = listing->count;
        listing->function->has_code = listing->instructions;
        if (listing->instructions || *warned == listing->file)
            continue;
        *warned = listing->file;
        task_warn(task,
                  "no code for %s: it has changed since the profile was loaded, and objdump needs "
                  "the file itself; list its functions before you rebuild it",
                  listing->file->path);
    }
    return true;
}

bool listing_make(Task *task, Model *model, const Toolbox *toolbox, Demangling demangling,
                  const uint32_t *functions, size_t count)
{
    AUTO_FREE Entries entries = {0};
    for (size_t i = 0; i < count; i++) {
        cperf_function *function = &model->tables.functions.items[functions[i]];
        Listing listing = {function, .file = &model->files.items[function->binary]};
        if (function->has_code && !function->instructions)
            TRY(vec_push(task, &entries, (Entry){~function->size, listing}));
    }
    CLEANUP(plan_destroy) Plan plan = {toolbox, .demangling = demangling};
    TRY(make_plan(task, &plan, &entries));
    task_begin_stage(task, "disassembling", entries.size);
    TRY(run_jobs(task, list_batch, &plan, plan.batches.size, 2 * worker_count()));
    const BinaryFile *warned = NULL;
    FOR_EACH (batch, plan.batches)
        TRY(keep_batch(task, model, batch, &warned));
    return task_end_stage(task);
}
