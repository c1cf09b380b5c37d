/* Call stacks, summed in a tree whose nodes are places in images. */
#pragma once

#include "maps/places.h"
#include "perfdata/store.h"
#include "tally/counts.h"

#define NO_CALLER UINT32_MAX

typedef struct {
    uint64_t offset;
    uint32_t image;
    uint32_t caller; /* a node that comes before this one */
    bool is_link; /* It came from a link register, which may be left over from a finished call. */
} StackNode;

typedef struct {
    VEC(StackNode) nodes;
    Table by_place; /* of NumberEntry */
    Table by_hash;  /* of NumberEntry: the innermost node, plus one, of a stack with that hash */
    Table counters; /* grouped by the node where a stack ends; the id is 0, or the period */
    bool has_link_register; /* second in each part of a chain, as on PowerPC */
    bool by_period;         /* as in cperf_options */
    VEC(StackNode) frames;  /* of the sample in hand, innermost first */
} Stacks;

Stacks stacks_create(void);
void stacks_destroy(Stacks *stacks);

/* Whether an event leaves the user's frames to be worked out later, which cperf doesn't do. */
bool event_needs_unwinding(const Event *event);

/* The stack ends at the sample's own address, so stacks add up to the functions' own counts. */
bool stacks_add(Task *task, Stacks *stacks, Places *places, const Store *store,
                const Sample *sample);
