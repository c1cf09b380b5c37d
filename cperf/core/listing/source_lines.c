/* Each instruction's file, line and inline chain. */
#include "listing/listing.h"

#include "base/parallel.h"
#include "base/sort.h"
#include "lines/lines.h"

/* Sets *count to how many there are to look up. */
static cperf_instruction *subjects(const Function *function, bool of_hits, size_t *count)
{
    const cperf_function *view = &function->view;
    *count = !function->has_code || !function->wants_sources ? 0
             : of_hits                                       ? view->hit_count
                                                             : view->instruction_count;
    return (cperf_instruction *)(of_hits ? view->hits : view->instructions);
}

/* nm does this, so that a frame spells a name as its function does. */
static bool demangle_frames(Task *task, const Toolbox *toolbox, Binary *binary, bool of_hits)
{
    AUTO_FREE NameSlots names = {0};
    FOR_EACH (function, binary->functions) {
        size_t count;
        const cperf_instruction *instructions = subjects(function, of_hits, &count);
        for (size_t i = 0; i < count; i++) {
            cperf_frame *frames = (cperf_frame *)instructions[i].frames;
            if (i && frames == instructions[i - 1].frames)
                continue;
            for (size_t depth = 0; depth < instructions[i].frame_count; depth++)
                TRY(!frames[depth].function ||
                    demangle_later(task, &names, &frames[depth].function));
        }
    }
    return demangle(task, toolbox, &binary->arena, &names);
}

static bool copy_chain(Task *task, Arena *arena, InlineChain chain, const cperf_frame **copy)
{
    /* Chains are told apart by their addresses, so even an empty one takes room. */
    cperf_frame *frames = arena_allocate(task, arena, MAX(chain.size, 1), sizeof *frames);
    TRY(*copy = frames);
    FOR_EACH (frame, chain)
        *frames++ = (cperf_frame){frame->function, frame->file, frame->line};
    return true;
}

static bool find_chains(Task *task, const Toolbox *toolbox, Binary *binary, bool of_hits,
                        const ElfFile *file)
{
    AUTO_FREE VEC(uint64_t) addresses = {0};
    FOR_EACH (function, binary->functions) {
        size_t count;
        const cperf_instruction *instructions = subjects(function, of_hits, &count);
        for (size_t i = 0; i < count; i++)
            TRY(vec_push(task, &addresses, instructions[i].address));
    }
    TRY(vec_sort(task, &addresses));
    size_t distinct = 0;
    FOR_EACH (address, addresses)
        if (!distinct || *address != addresses.items[distinct - 1])
            addresses.items[distinct++] = *address;
    addresses.size = distinct;
    AUTO_FREE InlineChain *chains = allocate(task, distinct, sizeof *chains);
    TRY(chains);
    TRY(lines_look_up(task, toolbox, file, addresses.items, distinct, &binary->arena, chains));
    FOR_EACH (function, binary->functions) {
        size_t count;
        cperf_instruction *instructions = subjects(function, of_hits, &count);
        const SourceFrame *previous = NULL;
        for (size_t i = 0; i < count; i++) {
            InlineChain chain = chains[vec_count_up_to(&addresses, instructions[i].address) - 1];
            instructions[i].frame_count = chain.size;
            if (i && chain.items == previous)
                instructions[i].frames = instructions[i - 1].frames;
            else
                TRY(copy_chain(task, &binary->arena, chain, &instructions[i].frames));
            previous = chain.items;
        }
    }
    return demangle_frames(task, toolbox, binary, of_hits);
}

typedef struct {
    Binary *binary;
    bool has_changed;
} Lookup;

typedef struct {
    const Search *search;
    bool of_hits;
    Lookup *lookups;
} Lookups;

static bool look_up(Task *task, void *context, size_t index, size_t worker)
{
    (void)worker;
    const Lookups *all = context;
    Lookup *lookup = &all->lookups[index];
    CLEANUP(elf_file_destroy) ElfFile file = {0};
    CLEANUP(elf_file_destroy) ElfFile debug = {0};
    TRY(binary_reopen(task, all->search, lookup->binary, ".debug_info", &file, &debug));
    lookup->has_changed = !file.found;
    if (debug.found || (file.found && elf_file_has(&file, ".debug_info")))
        TRY(find_chains(task, all->search->toolbox, lookup->binary, all->of_hits,
                        debug.found ? &debug : &file));
    return task_advance(task, 1);
}

bool listing_find_sources(Task *task, const Search *search, Binaries *binaries, bool of_hits)
{
    AUTO_FREE VEC(Lookup) lookups = {0};
    FOR_EACH (binary, binaries->list) {
        size_t count = 0;
        for (size_t i = 0; !count && i < binary->functions.size; i++)
            subjects(&binary->functions.items[i], of_hits, &count);
        TRY(!count || !binary->file || !binary->target.machine ||
            vec_push(task, &lookups, (Lookup){.binary = binary}));
    }
    task_begin_stage(task, "finding source lines", lookups.size);
    TRY(run_jobs(task, look_up, &(Lookups){search, of_hits, lookups.items}, lookups.size, 1));
    FOR_EACH (lookup, lookups)
        if (lookup->has_changed)
            task_warn(task,
                      "no source lines for %s: it has changed since the profile was loaded; ask "
                      "for them before you rebuild it",
                      lookup->binary->file);
    return task_end_stage(task);
}
