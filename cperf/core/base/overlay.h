/* Address ranges laid one over another, answering "which was on top here, back then?".
 *
 * It is a segment tree over the ranges' ends, in which each node lists the ranges that cover it.
 * That keeps a query logarithmic however many ranges there are, and however often one address is
 * covered again: JIT compilers do both by the hundred thousand. */
#pragma once

#include "base/memory.h"

#define NO_RANK UINT32_MAX

typedef struct {
    uint64_t start;
    uint64_t end; /* exclusive */
    uint32_t rank;
} Layer;

/* All zeros is an empty one. */
typedef struct {
    uint64_t *bounds;
    size_t bound_count;
    size_t *node_starts; /* into ranks */
    uint32_t *ranks;
} Overlay;

typedef struct {
    uint64_t first; /* the answer holds for all addresses from first to last */
    uint64_t last;
    uint32_t below; /* the highest rank under the limit that covers them, or NO_RANK */
    uint32_t above; /* the lowest of the other ranks that cover them, or NO_RANK */
} OverlayHit;

/* The layers come in rising rank. The overlay lives in `arena`. */
bool overlay_build(Task *task, Arena *arena, Overlay *overlay, const Layer *layers, size_t count);
OverlayHit overlay_find(const Overlay *overlay, uint64_t address, uint32_t rank_limit);
