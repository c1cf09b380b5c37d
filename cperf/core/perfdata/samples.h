/* Decoding samples. This runs once or twice for each sample, so the usual cases are inline. */
#pragma once

#include "perfdata/records.h"

#define NO_PID UINT32_MAX

typedef struct {
    uint64_t time;
    uint64_t ip;
    uint64_t period;
    uint32_t pid;
    uint32_t tid;
    uint32_t event;
    uint16_t chain_size; /* in entries of 8 bytes, in the recording's byte order */
    uint8_t mode;        /* a CpuMode */
    /* Whether `when` is only an estimate from the sample's place in the file. */
    bool estimated;
    uint64_t when; /* on the clock by which maps change; `time` if the sample and maps have one */
    const uint8_t *chain;
} Sample;

/* What follows the fields of a fixed size. */
typedef struct {
    Cursor counters; /* with SAMPLE_READ: entries that start with a value */
    size_t counter_size;
    size_t counter_id_at;
    Cursor chain;
} SampleTail;

/* False if the record is too short for it. */
bool sample_tail(const Event *event, Cursor record, SampleTail *tail);

/* The event of a sample record. NULL, with nothing recorded, if there is none. */
static inline const Event *sample_event(const Events *events, Cursor record)
{
    const Event *first = events->list.items;
    if (events->list.size <= 1)
        return first;
    if (!first->id_at || record.left < first->id_at + 8U)
        return NULL;
    return events_find(events, load_u64(record.at + first->id_at, record.big_endian));
}

/* Whether a sample record has a size that its event's layout allows. */
static inline bool sample_fits(const Event *event, Cursor record)
{
    SampleTail tail;
    return event->has_tail ? sample_tail(event, record, &tail) : record.left == event->variable_at;
}

/* Decodes all but the chain of a record that is at least `variable_at` long. */
static inline Sample sample_decode(const Events *events, const Event *event, const Frame *frame)
{
    const uint8_t *at = frame->bytes.at;
    bool big = frame->bytes.big_endian;
    uint64_t time = event->time_at ? load_u64(at + event->time_at, big) : 0;
    return (Sample){
        .time = time,
        .ip = event->ip_at ? load_u64(at + event->ip_at, big) : 0,
        .period = event->period_at ? load_u64(at + event->period_at, big) : event->fixed_period,
        .pid = event->tid_at ? load_u32(at + event->tid_at, big) : NO_PID,
        .tid = event->tid_at ? load_u32(at + event->tid_at + 4, big) : NO_PID,
        .event = (uint32_t)(event - events->list.items),
        .mode = frame->misc & MISC_MODE_MASK,
        .when = time,
    };
}

static inline void sample_set_chain(Sample *sample, Cursor chain)
{
    sample->chain = chain.at;
    sample->chain_size = (uint16_t)(chain.left / 8);
}
