#include "tally/stacks.h"

Stacks stacks_create(void)
{
    return (Stacks){.by_place = TABLE_OF(NumberEntry),
                    .by_hash = TABLE_OF(NumberEntry),
                    .counters = TABLE_OF(Counter)};
}

void stacks_destroy(Stacks *stacks)
{
    free(stacks->nodes.items);
    table_destroy(&stacks->by_place);
    table_destroy(&stacks->by_hash);
    table_destroy(&stacks->counters);
    free(stacks->frames.items);
}

bool event_needs_unwinding(const Event *event)
{
    return event->flags & ATTR_EXCLUDE_CALLCHAIN_USER &&
           event->sample_type & (SAMPLE_STACK_USER | SAMPLE_BRANCH_STACK);
}

HOT_INLINE bool add_frame(Task *task, Stacks *stacks, Places *places, const Sample *sample,
                          unsigned mode, uint64_t address)
{
    const Place *place = places_find(places, sample, mode, address);
    /* Unmapped frames are mostly garbage from code without frame pointers: one node takes all. */
    uint64_t offset =
        place->image == UNMAPPED_IMAGE && stacks->frames.size ? 0 : address + place->bias;
    return vec_push(task, &stacks->frames, (StackNode){offset, .image = place->image});
}

static bool add_callers(Task *task, Stacks *stacks, Places *places, const Store *store,
                        const Sample *sample)
{
    Cursor chain = {sample->chain, (size_t)sample->chain_size * 8, store->big_endian, false};
    unsigned mode = sample->mode;
    bool is_first = true; /* of the chain: the sampled instruction again, give or take skid */
    size_t depth = 0;     /* within a context, whose first entry is where it was interrupted */
    bool may_defer = true;
    while (chain.left) {
        uint64_t entry = cursor_u64(&chain);
        if (entry == (uint64_t)CHAIN_USER_DEFERRED && may_defer) {
            chain = store_deferred_chain(store, sample->tid, cursor_u64(&chain));
            may_defer = false;
            entry = (uint64_t)CHAIN_USER;
        }
        if (entry >= (uint64_t)CHAIN_FIRST_MARKER) {
            mode = entry == (uint64_t)CHAIN_KERNEL ? MODE_KERNEL
                   : entry == (uint64_t)CHAIN_USER ? MODE_USER
                                                   : MODE_HYPERVISOR;
            depth = 0;
            continue;
        }
        /* A return address may lie past the end of its function, after a call that never returns.
         */
        Cursor rest = chain;
        bool is_link = stacks->has_link_register && depth == 1;
        bool repeats = is_link ? entry == cursor_u64(&rest)
                               : is_first && (mode == sample->mode || entry == sample->ip);
        if (entry && !repeats) {
            TRY(add_frame(task, stacks, places, sample, mode, entry - (depth > 0)));
            stacks->frames.items[stacks->frames.size - 1].is_link = is_link;
        }
        is_first = false;
        depth++;
    }
    return true;
}

static uint64_t hash_of_frames(const Stacks *stacks)
{
    uint64_t hash = 0;
    FOR_EACH (frame, stacks->frames)
        hash = ((hash << 5 | hash >> 59) + frame->offset + frame->image) * 0x9e3779b97f4a7c15U;
    return hash;
}

/* Whether a node and its callers are just the frames at hand. */
static bool frames_end_in(const Stacks *stacks, uint32_t index)
{
    FOR_EACH (frame, stacks->frames) {
        const StackNode *node = index == NO_CALLER ? NULL : &stacks->nodes.items[index];
        if (!node || node->offset != frame->offset || node->image != frame->image ||
            node->is_link != frame->is_link)
            return false;
        index = node->caller;
    }
    return index == NO_CALLER;
}

/* Finds or makes a node for each frame, and gives the innermost. */
static bool add_nodes(Task *task, Stacks *stacks, uint32_t *innermost)
{
    uint32_t node = NO_CALLER;
    while (stacks->frames.size) {
        StackNode frame = stacks->frames.items[--stacks->frames.size];
        frame.caller = node;
        NumberEntry *entry =
            table_insert(task, &stacks->by_place,
                         counter_key(frame.offset, frame.image << 1 | frame.is_link, node));
        TRY(entry);
        if (!entry->number) {
            TRY(stacks->nodes.size < NO_CALLER || fail_memory(task));
            TRY(vec_push(task, &stacks->nodes, frame));
            entry->number = stacks->nodes.size;
        }
        node = (uint32_t)(entry->number - 1);
    }
    *innermost = node;
    return true;
}

bool stacks_add(Task *task, Stacks *stacks, Places *places, const Store *store,
                const Sample *sample)
{
    stacks->frames.size = 0;
    TRY(add_frame(task, stacks, places, sample, sample->mode, sample->ip));
    if (!stacks->by_period && !event_needs_unwinding(&store->events->list.items[sample->event]))
        TRY(add_callers(task, stacks, places, store, sample));

    /* Most stacks have been seen before, and one look-up is much quicker than one for each frame.
     */
    NumberEntry *known = table_insert(task, &stacks->by_hash, key_of(hash_of_frames(stacks), 0));
    TRY(known);
    uint32_t node = (uint32_t)(known->number - 1);
    TRY((known->number && frames_end_in(stacks, node)) || add_nodes(task, stacks, &node));
    known->number = node + 1;
    return counter_add(task, &stacks->counters,
                       counter_key(stacks->by_period ? sample->period : 0, node, sample->event), 1,
                       sample->period);
}
