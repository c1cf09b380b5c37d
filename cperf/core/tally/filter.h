/* Deciding which threads and images a filter lets through. */
#pragma once

#include "maps/images.h"

static inline bool filter_is_set(const cperf_filter *filter)
{
    return filter->pid_count || filter->tid_count || filter->comm_count || filter->cpu_count ||
           filter->binary_count || filter->by_time;
}

/* An empty list has every id. */
static inline bool filter_lists(const uint32_t *ids, size_t count, uint32_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    return count == 0;
}

/* `comm` may be NULL. */
bool filter_wants_thread(const cperf_filter *filter, uint32_t pid, uint32_t tid, const char *comm);
bool filter_wants_image(const cperf_filter *filter, const Image *image);
