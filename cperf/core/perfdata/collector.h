/* Where the first pass sends each record that is not a sample: descriptions to the events and
 * features, losses to their totals, and all else to a visitor. */
#pragma once

#include "perfdata/features.h"
#include "perfdata/store.h"

typedef struct {
    /* Takes each record that is not a sample. Where maps have no times, its `time` is a count. */
    bool (*record)(Task *task, void *context, const Record *record);
    /* If set, this takes every record before it is decoded. `offset` is that of the record, or of
     * the compressed one that it came from. */
    bool (*raw)(Task *task, void *context, const RawRecord *raw, uint64_t offset);
    void *context;
} Visitor;

/* What the scans of all files of one recording share. */
typedef struct {
    Events *events;
    Features *features;
    Store *store;
    Visitor visitor;
    uint64_t clock; /* the latest time of any record but samples */
    uint64_t lost_in_buffers;
    uint64_t lost_in_summary; /* the same losses, which perf 6.1 and later list again at the end */
    uint64_t lost_in_hardware;
    uint64_t last_buffer; /* the highest number of a ring buffer, as far as it is known */
    bool unflushed;       /* whether perf stopped with records still in its compressor */
} Collector;

/* Decodes a record that is neither a sample nor compressed. `offset` is for messages. */
bool collector_take(Task *task, Collector *collector, const RawRecord *raw, uint64_t offset);
/* The times that perf makes up for off-CPU sums don't tell when a recording began or ended. */
void collector_forget_made_up_times(Collector *collector);
