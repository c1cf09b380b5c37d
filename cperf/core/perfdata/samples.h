/* Decoding samples. This runs once or twice for each sample, so it is all inline. */
#pragma once

#include "perfdata/records.h"

#define NO_PID UINT32_MAX
#define NO_CPU UINT32_MAX

/* What follows a sample's chain, for perfdata/user_state.h to decode. */
typedef struct {
    const uint8_t *at;
    uint32_t size;
    uint16_t event; /* whose layout it has: the leader, if the sample is one of a group's */
    bool is_packed; /* by the spool */
} SampleRest;

/* What only rows and filters need. */
typedef struct {
    uint64_t data_address;
    uint64_t weight;
    uint64_t cpu;
} SampleDetails;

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
    SampleRest rest;       /* set only if the store keeps tails */
    SampleDetails details; /* set only if it keeps those */
} Sample;

/* Whether it could be from any time of the recording, as a sum of short sleeps is. */
static inline bool sample_is_timeless(const Sample *sample)
{
    return sample->estimated && sample->when == UINT64_MAX;
}

/* What follows the fields of a fixed size. */
typedef struct {
    Cursor counters; /* with SAMPLE_READ: entries that start with a value */
    size_t counter_size;
    size_t counter_id_at;
    Cursor chain;
    Cursor rest;
} SampleTail;

/* One counter is: value, times, id, lost.
 * A group is: count, times, and then value, id, lost for each member. */
static inline void take_counters(uint64_t format, Cursor *rest, SampleTail *tail)
{
    size_t times = (format & READ_TIME_ENABLED ? 8 : 0) + (format & READ_TIME_RUNNING ? 8 : 0);
    uint64_t count = 1;
    tail->counter_id_at = 8;
    if (format & READ_GROUP) {
        count = cursor_u64(rest);
        cursor_take(rest, times);
    } else {
        tail->counter_id_at += times;
    }
    tail->counter_size =
        tail->counter_id_at + (format & READ_ID ? 8 : 0) + (format & READ_LOST ? 8 : 0);
    tail->counters = cursor_take(rest, MIN(count, UINT32_MAX) * tail->counter_size);
}

/* False if the record is too short for it. */
HOT_INLINE bool sample_tail(const Event *event, Cursor record, SampleTail *tail)
{
    *tail = (SampleTail){0};
    Cursor rest = cursor_from(record, event->variable_at);
    if (event->sample_type & SAMPLE_READ)
        take_counters(event->read_format, &rest, tail);
    if (event->sample_type & SAMPLE_CALLCHAIN) {
        uint64_t count = cursor_u64(&rest);
        tail->chain = cursor_take(&rest, MIN(count, UINT32_MAX) * 8);
    }
    tail->rest = rest;
    return !rest.overrun;
}

/* The processor's own prefetching stops at the end of each page. */
HOT_INLINE void prefetch_records(const uint8_t *at)
{
    __builtin_prefetch((const void *)((uintptr_t)at + 4096)); // NOLINT(performance-no-int-to-ptr)
}

/* The record that starts `records`, if it is a whole sample; else nothing. *last_size lets the
 * processor guess where the next one starts, and not wait to have read this one's size. */
HOT_INLINE Cursor sample_at(Cursor records, size_t *last_size)
{
    bool is_sample = records.left >= RECORD_HEADER_SIZE &&
                     load_u32(records.at, records.big_endian) == RECORD_SAMPLE;
    size_t size = is_sample ? load_u16(records.at + 6, records.big_endian) : 0;
    prefetch_records(records.at);
    size_t guess = *last_size;
    __asm__("" : "+r"(guess)); /* The compiler must not see that the two end up equal. */
    if (__builtin_expect(size != guess, false)) {
        __asm__ volatile("");
        *last_size = size;
    }
    records.left =
        __builtin_expect(size >= RECORD_HEADER_SIZE && size <= records.left, true) ? *last_size : 0;
    return records;
}

/* The event of a sample record. NULL, with nothing recorded, if there is none. */
HOT_INLINE const Event *sample_event(const Events *events, Cursor record)
{
    const Event *first = events->list.items;
    if (events->list.size <= 1)
        return first;
    if (!first->id_at || record.left < first->id_at + 8U)
        return NULL;
    return events_find(events, load_u64(record.at + first->id_at, record.big_endian));
}

/* Whether a sample record has a size that its event's layout allows. */
HOT_INLINE bool sample_fits(const Event *event, Cursor record)
{
    SampleTail tail;
    return event->has_tail ? sample_tail(event, record, &tail) : record.left == event->variable_at;
}

/* Decodes all but the chain of a record that is at least `variable_at` long. It stores field by
 * field: building a Sample and copying it stalls the processor, and is five times as slow. */
HOT_INLINE void sample_decode(const Event *event, uint32_t index, Cursor record, Sample *sample)
{
    const uint8_t *at = record.at;
    bool big = record.big_endian;
    sample->when = sample->time = event->time_at ? load_u64(at + event->time_at, big) : 0;
    sample->ip = event->ip_at ? load_u64(at + event->ip_at, big) : 0;
    sample->period = event->period_at ? load_u64(at + event->period_at, big) : event->fixed_period;
    sample->pid = event->tid_at ? load_u32(at + event->tid_at, big) : NO_PID;
    sample->tid = event->tid_at ? load_u32(at + event->tid_at + 4, big) : NO_PID;
    sample->event = index;
    sample->chain_size = 0;
    sample->mode = load_u16(at + 4, big) & MISC_MODE_MASK;
    sample->estimated = false;
}

static inline void sample_set_chain(Sample *sample, Cursor chain)
{
    sample->chain = chain.at;
    sample->chain_size = (uint16_t)(chain.left / 8);
}

static inline void sample_set_tail(Sample *sample, const SampleTail *tail)
{
    sample_set_chain(sample, tail->chain);
    sample->rest =
        (SampleRest){tail->rest.at, (uint32_t)tail->rest.left, .event = (uint16_t)sample->event};
}
