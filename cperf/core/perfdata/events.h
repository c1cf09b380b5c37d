/* The events of a recording: what each one counts, and how its records are laid out. */
#pragma once

#include "base/cursor.h"
#include "base/table.h"
#include "perfdata/format.h"
#include "perfdata/sideband.h"

enum { MAX_EVENTS = 16384, MAX_EVENT_IDS = 1 << 24, MIN_ATTR_SIZE = 64 };

typedef struct {
    const char *name; /* NULL until the recording gives one, or events_finish_names */
    uint32_t type;
    uint64_t config;
    uint64_t fixed_period;
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t flags;
    uint64_t branch_type;
    uint64_t user_registers; /* a bit for each that its samples have */
    uint32_t dump_size;      /* of the user's stack */
    uint16_t max_chain_size; /* 0 for the kernel's own limit */
    bool is_monotonic;       /* Its times are by CLOCK_MONOTONIC: `perf record -k mono`. */
    bool is_bpf_output;      /* as the event of `perf record --off-cpu` is */

    /* Offsets from the start of a sample record; 0 for a field that it lacks. */
    uint8_t ip_at;
    uint8_t tid_at;
    uint8_t time_at;
    uint8_t data_address_at;
    uint8_t id_at;
    uint8_t cpu_at;
    uint8_t period_at;
    uint8_t variable_at; /* where the fields of no fixed size start */
    bool has_tail;       /* whether there are any */

    /* Offsets back from the end of any other record of the kernel's; 0 likewise. */
    uint8_t trailer_size;
    uint8_t trailer_tid_at;
    uint8_t trailer_time_at;
    uint8_t trailer_id_at;
} Event;

typedef struct {
    VEC(Event) list;
    Table by_id; /* of NumberEntry */
    size_t ids_read;
    bool maps_are_untimed;
    bool in_use; /* by a sample: later descriptions must not change what it meant */
    bool has_bpf_output;
    bool has_branches; /* as one that was described before the first sample does */
    Sideband sideband;
    Arena names;
} Events;

Events events_create(void);
void events_destroy(Events *events);

/* `attr` may be longer than any known. `offset` is for messages. */
bool events_add(Task *task, Events *events, Cursor attr, Cursor ids, uint64_t offset);
/* Gives the event at `index` one more id, unless another has it. */
bool events_add_id(Task *task, Events *events, uint64_t index, uint64_t id, uint64_t offset);

/* NULL, which is no error, if no event has the id. Id 0 means the first event. */
static inline Event *events_find(const Events *events, uint64_t id)
{
    const NumberEntry *entry = table_find(&events->by_id, key_of(id, 0));
    if (entry)
        return &events->list.items[entry->number];
    return id == 0 ? events->list.items : NULL;
}

static inline uint32_t events_index(const Events *events, const Event *event)
{
    return (uint32_t)(event - events->list.items);
}

/* Names an event, unless it is NULL or the name is empty. */
bool events_set_name(Task *task, Events *events, Event *event, const char *name);
/* Derives the names that are missing, and numbers the repeated ones. */
bool events_finish_names(Task *task, Events *events);
