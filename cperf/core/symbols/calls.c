/* From stacks of offsets to calls between functions. */
#include "symbols/binaries.h"

#include "base/sort.h"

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
