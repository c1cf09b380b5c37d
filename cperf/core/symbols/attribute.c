/* From counters at offsets to functions, and from stacks of offsets to calls. */
#include "symbols/binaries.h"

#include "base/sort.h"

typedef struct {
    uint64_t order; /* 0 for no symbol */
    const Symbol *symbol;
    uint64_t offset;
    cperf_instruction hit;
} Placed;

typedef VEC(Placed) Placements;

static bool place_counters(Task *task, Binary *binary, const Origin *origin, Placements *placed)
{
    AUTO_FREE Sum sum = {0};
    FOR_EACH (counter, binary->counters) {
        uint64_t offset = counter->key.value;
        TRY(sum_add(task, &sum, counter_count(counter)));
        if (counter + 1 < binary->counters.items + binary->counters.size &&
            counter[1].key.value == offset)
            continue;
        Placed entry = {.offset = offset,
                        .hit.address = offset + (origin->uses_segments ? 0 : origin->shift)};
        bool has_address = !origin->uses_segments ||
                           elf_code_address(&origin->file.elf, offset, &entry.hit.address);
        const Symbol *symbol = origin->table && has_address
                                   ? symbol_table_function(origin->table, entry.hit.address)
                                   : NULL;
        entry.symbol = symbol;
        entry.order = symbol ? symbol_table_number(origin->table, symbol) + 1 : 0;
        TRY(sum_take(task, &sum, &binary->arena, &entry.hit.counts) &&
            vec_push(task, placed, entry));
    }
    return vec_sort(task, placed);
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
    if (!binary->view.build_id && file->elf.build_id.size)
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
    AUTO_FREE Placements placed = {0};
    AUTO_FREE Sum sum = {0};
    TRY(keep_file_facts(task, binary, origin) && place_counters(task, binary, origin, &placed));
    cperf_instruction *hits = arena_allocate(task, &binary->arena, placed.size, sizeof *hits);
    TRY(hits);
    for (size_t i = 0; i < placed.size;) {
        const Symbol *symbol = placed.items[i].symbol;
        Function function = {.view.name = "[unknown]", .binary = binary, .symbol = symbol};
        if (symbol)
            function.view =
                (cperf_function){symbol->name, .address = symbol->address, .size = symbol->size};
        function.view.hits = hits;
        for (; i < placed.size && placed.items[i].symbol == symbol; i++) {
            const Placed *entry = &placed.items[i];
            TRY(!tally->stacks.nodes.size ||
                vec_push(task, &binary->spots, (Spot){entry->offset, binary->functions.size}));
            TRY(sum_add_all(task, &sum, entry->hit.counts));
            if (entry->hit.counts.size)
                hits[function.view.hit_count++] = entry->hit;
        }
        hits += function.view.hit_count;
        TRY(sum_take(task, &sum, &binary->arena, &function.view.counts));
        binary->has_named_samples |= symbol && symbol->kind != SYMBOL_FRAME;
        binary->has_frame_samples |= symbol && symbol->kind == SYMBOL_FRAME;
        if (!symbol)
            binary->unknown = function.view.counts;
        if (hot_only && counts_share(function.view.counts, tally->totals) <= HOT_SHARE)
            continue;
        TRY(keep_code(task, binary, origin, &function));
        TRY((hot_only && !function.has_code) || vec_push(task, &binary->functions, function));
    }
    return vec_sort(task, &binary->spots) && (hot_only || binary_tell_namesakes(task, binary));
}

bool binaries_link_calls(Task *task, Binaries *binaries, const Tally *tally)
{
    const Image *images = tally->history.images.list.items;
    AUTO_FREE const Binary **by_image =
        (const Binary **)allocate(task, tally->history.images.list.size, sizeof(void *));
    AUTO_FREE uint32_t *call_of_node =
        allocate(task, tally->stacks.nodes.size, sizeof *call_of_node);
    TRY(by_image && call_of_node);
    FOR_EACH (binary, binaries->list)
        by_image[binary->image - images] = binary;

    CLEANUP(table_destroy) Table calls = TABLE_OF(NumberEntry);
    FOR_EACH (node, tally->stacks.nodes) {
        const Binary *binary = by_image[node->image];
        const Spot *spot = &binary->spots.items[vec_count_up_to(&binary->spots, node->offset) - 1];
        cperf_call call = {node->caller == NO_CALLER ? SIZE_MAX : call_of_node[node->caller],
                           .function = binary->functions.items[spot->function].index};
        if (node->caller != NO_CALLER && tally->stacks.nodes.items[node->caller].is_link &&
            binaries->calls.items[call.caller].function == call.function)
            call.caller = binaries->calls.items[call.caller].caller;
        NumberEntry *entry = table_insert(task, &calls, key_of(call.caller, call.function));
        TRY(entry && (entry->number || vec_push(task, &binaries->calls, call)));
        entry->number = entry->number ? entry->number : binaries->calls.size;
        call_of_node[node - tally->stacks.nodes.items] = (uint32_t)(entry->number - 1);
    }

    AUTO_FREE Counters counters = {0};
    AUTO_FREE Sum sum = {0};
    TRY(counters_list(task, &tally->stacks.counters, &counters));
    CLEANUP(table_destroy) Table merged = TABLE_OF(Counter);
    FOR_EACH (counter, counters) {
        Key key = counter_key(counter->key.value, call_of_node[counter_group(counter)],
                              counter_count(counter).event);
        TRY(counter_add(task, &merged, key, counter->samples, counter->period));
    }
    TRY(counters_list(task, &merged, &counters));
    FOR_EACH (counter, counters) {
        TRY(sum_add(task, &sum, counter_count(counter)));
        if (counter + 1 < counters.items + counters.size &&
            counter[1].key.value == counter->key.value &&
            counter_group(&counter[1]) == counter_group(counter))
            continue;
        cperf_stack stack = {.call = counter_group(counter)};
        TRY(sum_take(task, &sum, &binaries->arena, &stack.counts) &&
            vec_push(task, &binaries->stacks, stack));
    }
    return vec_sort_hottest_first(task, &binaries->stacks, counts, tally->totals);
}
