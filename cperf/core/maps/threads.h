/* Threads over time: what each one was called when. */
#pragma once

#include "maps/history.h"

/* A span of time in which a tid was one thread with one name. */
typedef struct {
    uint64_t tid;
    uint64_t from;
    uint64_t until;
    uint32_t birth;  /* the same for all spans of one thread, and another once the tid is reused */
    uint32_t number; /* its index plus one; 0 for the span of a thread that no record names */
    const char *name;
} ThreadSpan;

typedef VEC(ThreadSpan) ThreadSpans;

bool thread_spans_build(Task *task, ThreadSpans *spans, const History *history);
ThreadSpan thread_spans_find(const ThreadSpans *spans, uint32_t tid, uint64_t time);
