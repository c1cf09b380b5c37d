#include "listing/preview.h"

#include "listing/slice.h"
#include "symbols/arch.h"

/* In microseconds: for objdump to start, and for it and cperf to go through a thousand bytes. */
enum { OBJDUMP_START_COST = 2000, THOUSAND_BYTES_COST = 300 };

typedef struct {
    Key key;
    size_t batch;
    size_t number; /* in the batch */
} Guess;

void preview_destroy(Preview *preview)
{
    FOR_EACH (batch, preview->batches)
        batch_destroy(batch);
    free(preview->batches.items);
    table_destroy(&preview->guesses);
    arena_destroy(&preview->arena);
}

static bool same_target(Target a, Target b)
{
    return arch_of(a) == arch_of(b) && a.os_abi == b.os_abi && a.flags == b.flags;
}

/* The slices of ARM and RISC-V need symbols, which only nm can give. */
static bool can_preview(const Binary *binary)
{
    const Arch *arch = arch_of(binary->forecast.target);
    return arch->takes_slices && (!arch->has_marks || arch->machine == EM_AARCH64);
}

static uint64_t cost_of(const LikelyFunction *likely)
{
    return likely->code.left * THOUSAND_BYTES_COST / 1000;
}

/* How long the first batch, and each but the last, should take. */
static uint64_t full_batch_cost(const Binaries *binaries, const Chores *chores, size_t workers,
                                size_t *count)
{
    uint64_t total = workers * OBJDUMP_START_COST;
    uint64_t longest = (uint64_t)2 * OBJDUMP_START_COST;
    FOR_EACH (chore, *chores) {
        total += chore->cost;
        longest = MAX(longest, chore->cost);
    }
    FOR_EACH (binary, binaries->list) {
        *count += binary->forecast.likely.size;
        FOR_EACH (likely, binary->forecast.likely)
            total += cost_of(likely);
    }
    return MAX(total / workers, longest);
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

/* Other threads are filling in the real binaries. So a batch has one of its own, with no symbols,
 * which stands for all that have its target. */
static bool add_batch(Task *task, Preview *preview, const Binary *like, Function **functions,
                      Chores *chores, Binary **stand_in)
{
    TRY(*stand_in = arena_allocate(task, &preview->arena, 1, sizeof **stand_in));
    **stand_in = (Binary){.image = like->image, .target = like->forecast.target};
    TRY((*stand_in)->table = arena_allocate(task, &preview->arena, 1, sizeof(SymbolTable)));
    return vec_push(task, chores,
                    (Chore){OBJDUMP_START_COST, disassemble, preview, preview->batches.size}) &&
           vec_push(task, &preview->batches, (Batch){functions, .only_slices = true});
}

bool preview_plan(Task *task, Preview *preview, const Binaries *binaries, const Toolbox *toolbox,
                  Chores *chores, size_t workers)
{
    *preview = (Preview){toolbox, .guesses = TABLE_OF(Guess)};
    size_t count = 0;
    uint64_t full = full_batch_cost(binaries, chores, workers, &count);
    Function *function = arena_allocate(task, &preview->arena, count, sizeof *function);
    Function **slot = (Function **)arena_allocate(task, &preview->arena, count, sizeof(void *));
    TRY(function && slot);
    Binary *stand_in = NULL;
    FOR_EACH (binary, binaries->list) {
        if (!can_preview(binary))
            continue;
        FOR_EACH (likely, binary->forecast.likely) {
            if (!stand_in || !same_target(stand_in->target, binary->forecast.target) ||
                vec_last(&preview->batches)->count == MAX_SLICE_FUNCTIONS ||
                vec_last(chores)->cost + cost_of(likely) / 2 > full + OBJDUMP_START_COST)
                TRY(add_batch(task, preview, binary, slot, chores, &stand_in));
            Guess *guess =
                table_insert(task, &preview->guesses, key_of(likely->address, (uintptr_t)binary));
            TRY(guess);
            guess->batch = preview->batches.size - 1;
            guess->number = preview->batches.items[guess->batch].count++;
            chores->items[chores->size - 1].cost += cost_of(likely);
            *function = (Function){{.address = likely->address, .size = likely->code.left},
                                   .binary = stand_in,
                                   .code = likely->code.at};
            *slot++ = function++;
        }
    }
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
