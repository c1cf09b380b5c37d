/* From counters at offsets to functions. */
#include "symbols/binaries.h"

#include "base/sort.h"

/* Counters in a row that are in one function. Others can lie inside it, so it may have several. */
typedef struct {
    uint64_t order; /* 0 for no symbol */
    const Symbol *symbol;
    CounterRange counters;
} Run;

typedef VEC(Run) Runs;

/* False if the offset is in no code, and then it stands for its own address. */
static bool address_of(const Origin *origin, uint64_t offset, uint64_t *address)
{
    *address = offset + (origin->uses_segments ? 0 : origin->shift);
    return !origin->uses_segments || elf_code_address(&origin->file.elf, offset, address);
}

static bool find_runs(Task *task, const Binary *binary, const Origin *origin, Runs *runs)
{
    FOR_EACH (counter, binary->counters) {
        uint64_t address;
        const Symbol *symbol = origin->table && address_of(origin, counter->key.value, &address)
                                   ? symbol_table_function(origin->table, address)
                                   : NULL;
        Run *last = vec_last(runs);
        if (last && last->symbol == symbol)
            last->counters.size++;
        else
            TRY(vec_push(task, runs,
                         (Run){symbol ? symbol_table_number(origin->table, symbol) + 1 : 0,
                               symbol,
                               {counter, 1}}));
    }
    return vec_sort(task, runs);
}

/* For the function that is about to be added. */
static bool list_hits(Task *task, Binary *binary, const Origin *origin, Runs runs, bool has_stacks,
                      cperf_function *function)
{
    size_t most = 0;
    FOR_EACH (run, runs)
        most += run->counters.size;
    cperf_instruction *hits = arena_allocate(task, &binary->arena, most, sizeof *hits);
    TRY(function->hits = hits);
    AUTO_FREE Sum sum = {0};
    FOR_EACH (run, runs) {
        FOR_EACH (counter, run->counters) {
            uint64_t offset = counter->key.value;
            TRY(sum_add(task, &sum, counter_count(counter)));
            if (counter + 1 < run->counters.items + run->counters.size &&
                counter[1].key.value == offset)
                continue;
            TRY(!has_stacks ||
                vec_push(task, &binary->spots, (Spot){offset, binary->functions.size}));
            cperf_instruction *hit = &hits[function->hit_count];
            address_of(origin, offset, &hit->address);
            function->hit_count += sum.size > 0;
            TRY(sum_take(task, &sum, &binary->arena, &hit->counts));
        }
    }
    return true;
}

/* Listings are made later, when the file may have been rebuilt: so the code is copied now. */
static bool keep_code(Task *task, Binary *binary, const Origin *origin, Function *function)
{
    function->has_code = origin->has_code && function->symbol;
    if (!function->has_code || origin->is_out_of_sight)
        return true;
    Cursor code = elf_bytes_at(&origin->file.elf, function->view.address);
    function->has_code = code.left >= function->view.size;
    return !function->has_code || (function->code = arena_copy(task, &binary->arena, code.at,
                                                               (size_t)function->view.size));
}

static bool keep_file_facts(Task *task, Binary *binary, const Origin *origin)
{
    const ElfFile *file = &origin->file;
    if (!origin->table)
        return true;
    binary->table = symbol_table_share(origin->table);
    if (!file->found && !origin->is_out_of_sight)
        return true;
    if (file->found && !file->path[0])
        binary->memory = file->elf.file;
    binary->status = file->status;
    binary->file_id = file->elf.build_id;
    binary->target = file->elf.target;
    TRY(!file->path[0] || (binary->file = arena_format(task, &binary->arena, "%s", file->path)));
    if (file->elf.build_id.size && !build_id_matches(&binary->image->build_id, &file->elf.build_id))
        TRY(binary->view.build_id =
                arena_format(task, &binary->arena, "%s", build_id_hex(&file->elf.build_id).text));
    bool is_arm = binary->target.machine == EM_ARM;
    const char *name = is_arm ? ".ARM.attributes" : ".riscv.attributes";
    const Section *attributes = elf_section_named(&file->elf, name);
    if (!attributes)
        return true;
    binary->attributes =
        (Section){.name = name, .type = SHT_ARM_ATTRIBUTES, .contents = attributes->contents};
    return (binary->attributes.contents.at = arena_copy(
                task, &binary->arena, attributes->contents.at, attributes->contents.left));
}

bool binary_attribute(Task *task, Binary *binary, const Origin *origin, const Tally *tally,
                      bool hot_only)
{
    if (hot_only && !origin->has_code)
        return true;
    AUTO_FREE Runs runs = {0};
    AUTO_FREE Sum sum = {0};
    TRY(keep_file_facts(task, binary, origin) && find_runs(task, binary, origin, &runs));
    for (size_t i = 0; i < runs.size;) {
        const Symbol *symbol = runs.items[i].symbol;
        Function function = {.view.name = "[unknown]", .binary = binary, .symbol = symbol};
        if (symbol)
            function.view =
                (cperf_function){symbol->name, .address = symbol->address, .size = symbol->size};
        Runs own = {.items = &runs.items[i]};
        for (; i < runs.size && runs.items[i].symbol == symbol; i++, own.size++)
            FOR_EACH (counter, runs.items[i].counters)
                TRY(sum_add(task, &sum, counter_count(counter)));
        TRY(sum_take(task, &sum, &binary->arena, &function.view.counts));
        binary->has_named_samples |= symbol && symbol->kind != SYMBOL_FRAME;
        binary->has_frame_samples |= symbol && symbol->kind == SYMBOL_FRAME;
        if (!symbol)
            binary->unknown = function.view.counts;
        if (hot_only && !counts_are_hot(function.view.counts, tally->totals))
            continue;
        TRY(keep_code(task, binary, origin, &function));
        if (hot_only && !function.has_code)
            continue;
        TRY(list_hits(task, binary, origin, own, tally->stacks.nodes.size, &function.view) &&
            vec_push(task, &binary->functions, function));
    }
    return vec_sort(task, &binary->spots) && (hot_only || binary_tell_namesakes(task, binary));
}
