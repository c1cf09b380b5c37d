/* Threads: what each one was called when, and which of them the samples were in. */
#pragma once

#include "maps/history.h"
#include "tally/counts.h"

/* A span of time in which a tid was one thread with one name. */
typedef struct {
    uint64_t tid;
    uint64_t from;
    uint64_t until;
    uint32_t
        birth; /* the same for all spans of one thread, and another once the tid is used again */
    uint32_t number; /* its index plus one; 0 for the span of a thread that no record names */
    const char *name;
} ThreadSpan;

typedef VEC(ThreadSpan) ThreadSpans;
typedef VEC(cperf_thread) Threads;

bool thread_spans_build(Task *task, ThreadSpans *spans, const History *history);
ThreadSpan thread_spans_find(const ThreadSpans *spans, uint32_t tid, uint64_t time);

static inline Key thread_key(uint32_t pid, const ThreadSpan *span, uint32_t event)
{
    return counter_key((uint64_t)pid << 32 | span->tid, span->number, event);
}

/* Sums counters with thread_keys by thread, hottest first. */
bool threads_collect(Task *task, Arena *arena, const ThreadSpans *spans, const Table *counters,
                     cperf_counts totals, Threads *threads);
