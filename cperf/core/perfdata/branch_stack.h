/* The last branches that the processor took before a sample: `perf record -b`, `-j` and
 * `--call-graph lbr`. */
#pragma once

#include "perfdata/events.h"

enum { BRANCH_ENTRY_SIZE = 24 };

/* Bits of an attr's branch_sample_type. */
enum {
    BRANCH_ANY = 1 << 3,
    BRANCH_TRANSACTION_FILTERS = 1 << 8 | 1 << 9,
    BRANCH_CALL_STACK = 1 << 11,
    BRANCH_KIND_FILTERS = 0x3ff0, /* calls, returns, conditional jumps and so on */
    BRANCH_HARDWARE_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
};

typedef struct {
    uint64_t from;
    uint64_t to;
    uint16_t cycles; /* since the branch before it; 0 if they weren't recorded */
    bool is_mispredicted;
    bool is_empty; /* a slot that the processor hadn't filled, or a jump that it didn't take */
    /* An interrupt or its return, an aborted transaction, or a guess that was thrown away. */
    bool is_disruption;
} BranchEntry;

/* Whether its entries are the calls that haven't returned yet, and so no history. */
static inline bool event_has_call_stack(const Event *event)
{
    return event->sample_type & SAMPLE_BRANCH_STACK && event->branch_type & BRANCH_CALL_STACK;
}

static inline bool event_has_branches(const Event *event)
{
    return event->sample_type & SAMPLE_BRANCH_STACK && !(event->branch_type & BRANCH_CALL_STACK);
}

/* Whether no kind of branch is left out. What perf makes from a hardware trace names no kinds. */
static inline bool event_has_all_branches(const Event *event)
{
    uint64_t type = event->branch_type;
    return !(type & (type & BRANCH_ANY ? BRANCH_TRANSACTION_FILTERS : BRANCH_KIND_FILTERS));
}

/* Moves past the raw data and the branch stack that follow a sample's chain. Returns the stack's
 * entries, newest first, or none if they don't fit. A packed stack is a size and the entries. */
static inline Cursor take_branch_stack(const Event *event, bool is_packed, Cursor *rest)
{
    if (is_packed && event->sample_type & SAMPLE_BRANCH_STACK) {
        Cursor size = cursor_take(rest, sizeof(uint32_t));
        size.big_endian = HOST_IS_BIG_ENDIAN;
        return cursor_take(rest, cursor_u32(&size));
    }
    if (!is_packed && event->sample_type & SAMPLE_RAW)
        cursor_take(rest, cursor_u32(rest));
    if (!(event->sample_type & SAMPLE_BRANCH_STACK))
        return (Cursor){0};
    uint64_t count = cursor_u64(rest);
    count = MIN(count, UINT32_MAX);
    cursor_take(rest, event->branch_type & BRANCH_HARDWARE_INDEX ? 8 : 0);
    Cursor entries = cursor_take(rest, count * BRANCH_ENTRY_SIZE);
    cursor_take(rest, event->branch_type & BRANCH_COUNTERS ? count * 8 : 0);
    return rest->overrun ? (Cursor){0} : entries;
}

/* The flags are C bit-fields, which big-endian compilers lay out from the top bit. */
HOT_INLINE unsigned branch_field(uint64_t flags, bool big_endian, unsigned first, unsigned width)
{
    return (unsigned)(flags >> (big_endian ? 64 - first - width : first)) & ((1U << width) - 1);
}

/* `index` must be below the number of entries. */
HOT_INLINE BranchEntry branch_entry(Cursor entries, size_t index)
{
    enum { FIRST_EXCEPTION_TYPE = 11, TYPE_OUTSIDE_TRANSACTION = 14, WRONG_PATH = 1 };
    const uint8_t *at = entries.at + index * BRANCH_ENTRY_SIZE;
    bool big = entries.big_endian;
    uint64_t from = load_u64(at, big);
    uint64_t to = load_u64(at + 8, big);
    uint64_t flags = load_u64(at + 16, big);
    bool is_abort = branch_field(flags, big, 3, 1);
    unsigned type = branch_field(flags, big, 20, 4);
    unsigned speculation = branch_field(flags, big, 24, 2);
    bool is_not_taken = branch_field(flags, big, 33, 1);
    return (BranchEntry){
        from,
        to,
        .cycles = (uint16_t)branch_field(flags, big, 4, 16),
        .is_mispredicted = branch_field(flags, big, 0, 1),
        .is_empty = is_not_taken || !(from | to),
        .is_disruption = is_abort || speculation == WRONG_PATH ||
                         (type >= FIRST_EXCEPTION_TYPE && type != TYPE_OUTSIDE_TRANSACTION),
    };
}
