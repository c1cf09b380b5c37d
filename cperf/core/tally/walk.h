/* The second pass: one walk over the samples, on all cores, that feeds any number of consumers. */
#pragma once

#include "base/parallel.h"
#include "maps/places.h"
#include "maps/threads.h"
#include "perfdata/store.h"
#include "tally/filter.h"

enum { BATCH_SIZE = 128 };

/* Samples that have passed the filter, in no particular order. */
typedef struct {
    const Sample *items;
    size_t size;
    uint64_t weight;         /* how many samples each stands for; its period is that of them all */
    const uint32_t *threads; /* the number of each one's span, if the walk has thread spans */
    Places *places;          /* this worker's cache of the address spaces */
    size_t worker;           /* No two batches of one worker are taken at the same time. */
    size_t
        part; /* of the store, unless they are bundles. One worker takes all of a part, in order. */
} SampleBatch;

typedef struct {
    bool (*take)(Task *task, void *context, const SampleBatch *batch);
    void *context;
} Consumer;

typedef struct {
    Store *store;
    const Images *images;
    const Spaces *spaces;
    const ThreadSpans *spans; /* NULL if neither the filter nor a consumer needs threads */
    const cperf_filter *filter;
    VEC(Consumer) consumers;
} Walk;

/* What a walk saw, before the filter. */
typedef struct {
    uint64_t samples;
    const char *filter_hint; /* as in cperf_tables */
} WalkSummary;

bool walk_samples(Task *task, const Walk *walk, Arena *arena, WalkSummary *summary);
/* Walks over some of the store's parts again. It must have no summaries. */
bool walk_parts(Task *task, const Walk *walk, const size_t *parts, size_t count);

/* `mode` is the one that the address was seen in. */
HOT_INLINE ImageOffset batch_locate(const SampleBatch *batch, const Sample *sample, unsigned mode,
                                    uint64_t address)
{
    return places_locate(batch->places, sample, mode, address);
}
