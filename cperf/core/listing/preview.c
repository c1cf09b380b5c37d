#include "listing/preview.h"

#include "base/sort.h"
#include "elf/arch.h"
#include "listing/slice.h"

/* In microseconds: for objdump to start, and for it and cperf to go through a thousand bytes. */
enum { OBJDUMP_START_COST = 2000, THOUSAND_BYTES_COST = 300 };

enum {
    LONG_INSTRUCTION = 5,      /* in bytes: above the average of any architecture */
    THOUSAND_READY_COST = 200, /* for the get_ready hook, by instructions */
    WORTH_GETTING_READY = 1000,
};

typedef struct {
    Key key;
    size_t batch;
    size_t number; /* in the batch */
} Guess;

void preview_destroy(Preview *preview)
{
    FOR_EACH (batch, preview->batches)
        batch_destroy(batch);
    table_destroy(&preview->guesses);
    arena_destroy(&preview->arena);
}

static bool same_target(Target a, Target b)
{
    return arch_of(a) == arch_of(b) && a.flags == b.flags;
}

/* The slices of ARM and RISC-V need symbols, which only nm can give. */
static bool can_preview(const Binary *binary)
{
    const Arch *arch = arch_of(binary->forecast.target);
    return arch->takes_slices && (!arch->has_marks || arch->machine == EM_AARCH64);
}

/* A tool that fails here will fail again when it matters, and is reported then. */
static bool disassemble(Task *task, void *context, size_t index, size_t worker)
{
    (void)worker;
    const Preview *preview = context;
    Batch *batch = &preview->batches.items[index];
    if (objdump_run(task, preview->toolbox, batch))
        return true;
    batch->drafts.size = 0;
    return tool_failed(task);
}

typedef struct {
    uint64_t cost;
    const Binary *binary;
    const LikelyFunction *likely;
} Item;

typedef VEC(Item) Items;

/* Takes the binaries that have the target of the hottest. */
static bool list_items(Task *task, Preview *preview, const Binaries *binaries, Items *items)
{
    FOR_EACH (binary, binaries->list) {
        if (!items->size)
            preview->stand_in = (Binary){.image = binary->image,
                                         .table = &preview->no_symbols,
                                         .target = binary->forecast.target};
        if (!can_preview(binary) || !same_target(binary->forecast.target, preview->stand_in.target))
            continue;
        FOR_EACH (likely, binary->forecast.likely)
            TRY(vec_push(task, items,
                         (Item){likely->code.left * THOUSAND_BYTES_COST / 1000, binary, likely}));
    }
    return vec_sort(task, items);
}

static bool get_ready(Task *task, void *context, size_t instructions, size_t worker)
{
    (void)context, (void)worker;
    const cperf_hooks *hooks = &task->control->hooks;
    return hooks->get_ready(hooks->context, instructions) || fail_stopped(task);
}

static Chore getting_ready(const Task *task, const Items *items)
{
    size_t count = 0;
    FOR_EACH (item, *items)
        count += item->likely->code.left / LONG_INSTRUCTION;
    if (!task->control->hooks.get_ready || count < WORTH_GETTING_READY)
        return (Chore){0};
    return (Chore){count * THOUSAND_READY_COST / 1000, get_ready, .index = count};
}

static size_t least_of(const uint64_t *loads, size_t count)
{
    size_t least = 0;
    for (size_t i = 1; i < count; i++)
        least = loads[i] < loads[least] ? i : least;
    return least;
}

static bool add_guess(Task *task, Preview *preview, size_t worker, const Item *item)
{
    Batch *batch = &preview->batches.items[worker];
    if (batch->count == MAX_SLICE_FUNCTIONS)
        return true;
    const LikelyFunction *likely = item->likely;
    Function *function = arena_allocate(task, &preview->arena, 1, sizeof *function);
    Guess *guess =
        table_insert(task, &preview->guesses, key_of(likely->address, (uintptr_t)item->binary));
    TRY(function && guess);
    *function = (Function){{.address = likely->address, .size = likely->code.left},
                           .binary = &preview->stand_in,
                           .code = likely->code.at};
    *guess = (Guess){guess->key, worker, batch->count};
    batch->functions[batch->count++] = function;
    return true;
}

/* Deals out the chores and then the functions, the longest first, each to the least busy worker. */
bool preview_plan(Task *task, Preview *preview, const Binaries *binaries, const Toolbox *toolbox,
                  Chores *chores, size_t workers)
{
    *preview = (Preview){toolbox, .guesses = TABLE_OF(Guess)};
    AUTO_FREE Items items = {0};
    TRY(list_items(task, preview, binaries, &items) && vec_sort(task, chores));
    if (!items.size || !workers)
        return true;
    workers = MIN(workers, MAX_WORKERS);
    preview->get_ready = getting_ready(task, &items);
    uint64_t loads[MAX_WORKERS] = {preview->get_ready.cost};
    uint64_t costs[MAX_WORKERS] = {0};
    for (size_t i = chores->size; i--;)
        loads[least_of(loads, workers)] += chores->items[i].cost;
    TRY(preview->batches.items = arena_allocate(task, &preview->arena, workers, sizeof(Batch)));
    preview->batches.size = workers;
    FOR_EACH (batch, preview->batches) {
        batch->only_slices = true;
        TRY(batch->functions =
                (Function **)arena_allocate(task, &preview->arena, items.size, sizeof(void *)));
    }
    for (size_t i = items.size; i--;) {
        /* It is better to wait a little for an objdump that is running than to start another. */
        uint64_t waits[MAX_WORKERS] = {0};
        for (size_t worker = 0; worker < workers; worker++)
            waits[worker] = loads[worker] + (costs[worker] ? 0 : OBJDUMP_START_COST / 2);
        size_t worker = least_of(waits, workers);
        loads[worker] += items.items[i].cost;
        costs[worker] += items.items[i].cost + (costs[worker] ? 0 : OBJDUMP_START_COST);
        TRY(add_guess(task, preview, worker, &items.items[i]));
    }
    for (size_t worker = 0; worker < workers; worker++)
        TRY(!costs[worker] ||
            vec_push(task, chores, (Chore){costs[worker], disassemble, preview, worker}));
    return true;
}

const Draft *preview_find(const Preview *preview, const Function *function)
{
    const Guess *guess =
        table_find(&preview->guesses, key_of(function->view.address, (uintptr_t)function->binary));
    const Batch *batch = guess ? &preview->batches.items[guess->batch] : NULL;
    if (!batch || guess->number >= batch->drafts.size)
        return NULL;
    const Function *guessed = batch->functions[guess->number];
    bool is_same = function->code && function->view.size == guessed->view.size &&
                   same_target(function->binary->target, guessed->binary->target) &&
                   memcmp(function->code, guessed->code, (size_t)guessed->view.size) == 0;
    return is_same && !slice_has_data(function) ? &batch->drafts.items[guess->number] : NULL;
}
