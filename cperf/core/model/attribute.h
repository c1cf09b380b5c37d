/* From one binary's counters to its functions and locations. */
#pragma once

#include "model/model.h"

/* An offset that has samples, or is in a stack. */
typedef struct {
    uint64_t function; /* its address plus one, or 0 for [unknown] */
    SymbolQuery query;
    CounterRange counters;
} Hit;

typedef struct {
    cperf_function function;
    const Hit *hits;
    size_t hit_count;
} FunctionHits;

/* All zeros may be destroyed. */
typedef struct {
    /* What it is of. */
    cperf_binary *binary;
    BinaryFile *file;
    CounterRange counters;

    VEC(Hit) hits;
    VEC(FunctionHits) functions;
    const char *warning; /* or NULL */
    Arena arena;
} Attribution;

/* What all binaries' attributions share. */
typedef struct {
    const Search *search;
    const Image *kernel; /* NULL if there is none */
    cperf_scope scope;
    cperf_counts totals;
} AttributionContext;

/* Finds the binary's symbols, and fills in the rest of it and of its file. */
bool attribute(Task *task, const AttributionContext *context, Attribution *attribution);
void attribution_destroy(Attribution *attribution);

static inline bool is_in_scope(const AttributionContext *context, cperf_counts counts)
{
    double min_share = context->scope.min_share;
    return min_share == 0 || counts_share(counts, context->totals) > min_share;
}

/* What kinds of function a binary's samples turned out to be in. */
typedef struct {
    bool has_named;
    bool has_nameless;
    cperf_counts unknown;
} Coverage;

/* Sets the binary's problem, and the attribution's warning. */
bool explain_missing_names(Task *task, const AttributionContext *context,
                           const SymbolSource *source, Coverage coverage, Attribution *attribution);
