#include "base/overlay.h"

#include "base/sort.h"

/* Node n has children 2n and 2n + 1. The leaf for the addresses from one bound up to the next is
 * node bound_count + (the bound's index). */
static size_t leaf_of(const Overlay *overlay, uint64_t address)
{
    return overlay->bound_count - 1 +
           count_up_to(overlay->bounds, overlay->bound_count, sizeof(uint64_t), address);
}

/* Counts a node's ranks until there is room for them, then fills them in from the back. */
static void enter(Overlay *overlay, size_t node, uint32_t rank)
{
    if (overlay->ranks)
        overlay->ranks[--overlay->node_starts[node]] = rank;
    else
        overlay->node_starts[node]++;
}

static void enter_layers(Overlay *overlay, const Layer *layers, size_t count)
{
    while (count--) {
        const Layer *layer = &layers[count];
        size_t left = leaf_of(overlay, layer->start);
        size_t right = leaf_of(overlay, layer->end);
        for (; left < right; left /= 2, right /= 2) {
            if (left % 2)
                enter(overlay, left++, layer->rank);
            if (right % 2)
                enter(overlay, --right, layer->rank);
        }
    }
}

bool overlay_build(Task *task, Arena *arena, Overlay *overlay, const Layer *layers, size_t count)
{
    *overlay = (Overlay){0};
    uint64_t *bounds = arena_allocate(task, arena, 2 * count, sizeof *bounds);
    TRY(bounds);
    for (size_t i = 0; i < count; i++) {
        bounds[2 * i] = layers[i].start;
        bounds[2 * i + 1] = layers[i].end;
    }
    TRY(sort_by_key(task, bounds, 2 * count, sizeof *bounds));
    size_t distinct = 0;
    for (size_t i = 0; i < 2 * count; i++)
        if (i == 0 || bounds[i] != bounds[distinct - 1])
            bounds[distinct++] = bounds[i];
    overlay->bounds = bounds;
    overlay->bound_count = distinct;

    size_t nodes = 2 * distinct;
    TRY(overlay->node_starts = arena_allocate(task, arena, nodes + 1, sizeof(size_t)));
    enter_layers(overlay, layers, count);
    for (size_t node = 1; node <= nodes; node++)
        overlay->node_starts[node] += overlay->node_starts[node - 1];
    TRY(overlay->ranks =
            arena_allocate(task, arena, overlay->node_starts[nodes], sizeof(uint32_t)));
    enter_layers(overlay, layers, count);
    return true;
}

OverlayHit overlay_find(const Overlay *overlay, uint64_t address, uint32_t rank_limit)
{
    OverlayHit hit = {0, UINT64_MAX, NO_RANK, NO_RANK};
    size_t passed = count_up_to(overlay->bounds, overlay->bound_count, sizeof(uint64_t), address);
    if (passed < overlay->bound_count)
        hit.last = overlay->bounds[passed] - 1;
    if (passed == 0)
        return hit;
    hit.first = overlay->bounds[passed - 1];

    for (size_t node = overlay->bound_count + passed - 1; node > 0; node /= 2) {
        size_t start = overlay->node_starts[node];
        size_t end = overlay->node_starts[node + 1];
        size_t split = start;
        for (size_t high = end; split < high;) {
            size_t middle = split + (high - split) / 2;
            if (overlay->ranks[middle] < rank_limit)
                split = middle + 1;
            else
                high = middle;
        }
        if (split > start && (hit.below == NO_RANK || overlay->ranks[split - 1] > hit.below))
            hit.below = overlay->ranks[split - 1];
        if (split < end)
            hit.above = MIN(hit.above, overlay->ranks[split]);
    }
    return hit;
}
