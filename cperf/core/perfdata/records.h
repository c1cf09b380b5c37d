/* Records: finding where each one ends, and decoding those that are not samples. */
#pragma once

#include "base/build_id.h"
#include "perfdata/events.h"

/* A record whose bounds are known, and whose fields have not been decoded. */
typedef struct {
    uint32_t type;
    uint16_t misc;
    Cursor bytes;     /* the record, with its header */
    uint64_t payload; /* how many more bytes belong to it */
} RawRecord;

typedef enum { PEEK_WHOLE, PEEK_CUT, PEEK_NONSENSE } PeekResult;

/* Looks at the record that starts `data`. */
static inline PeekResult record_peek(Cursor data, bool is_pipe, RawRecord *raw)
{
    if (data.left < RECORD_HEADER_SIZE)
        return PEEK_CUT;
    raw->type = load_u32(data.at, data.big_endian);
    raw->misc = load_u16(data.at + 4, data.big_endian);
    raw->bytes = data;
    raw->bytes.left = load_u16(data.at + 6, data.big_endian);
    raw->payload = 0;
    if (__builtin_expect(raw->type != RECORD_SAMPLE, false)) {
        /* Refusing these types keeps garbage from passing as a long record of an unknown type. */
        if (raw->type == 0 || raw->type > LAST_RECORD_TYPE)
            return PEEK_NONSENSE;
        Cursor body = cursor_from(raw->bytes, RECORD_HEADER_SIZE);
        bool whole = raw->bytes.left <= data.left;
        if (raw->type == RECORD_AUXTRACE && whole)
            raw->payload = cursor_u64(&body);
        if (raw->type == RECORD_TRACING_DATA && is_pipe && whole)
            raw->payload = cursor_u32(&body);
        if (raw->type > RECORD_SIMPLEPERF && raw->misc) { /* the high half of the size */
            raw->payload = ((uint64_t)raw->misc << 16) + raw->bytes.left - RECORD_HEADER_SIZE;
            raw->bytes.left = RECORD_HEADER_SIZE;
        }
    }
    if (raw->bytes.left < RECORD_HEADER_SIZE)
        return PEEK_NONSENSE;
    return raw->bytes.left <= data.left ? PEEK_WHOLE : PEEK_CUT;
}

/* A decoded record. Fields that its type lacks are zero. Pointers last as long as the RawRecord's.
 */
typedef struct {
    uint32_t type;
    uint16_t misc;
    const Event *event;
    uint64_t time;
    uint32_t pid;
    uint32_t tid;
    uint32_t parent_pid; /* FORK, EXIT */
    uint32_t parent_tid;
    uint64_t start; /* MMAP, MMAP2, KSYMBOL */
    uint64_t length;
    uint64_t file_offset;
    uint64_t device; /* the major number, then the minor in the low 32 bits */
    uint64_t inode;
    uint64_t generation;
    BuildId build_id;
    bool is_shared;   /* MMAP2: with MAP_SHARED */
    const char *name; /* those, and COMM */
    bool withdrawn;   /* KSYMBOL */
    uint64_t lost;    /* LOST, LOST_SAMPLES */
    uint64_t cookie;  /* DEFERRED_CHAIN */
    Cursor chain;
} Record;

/* False, with nothing recorded, if the record is too short for its fields. */
bool record_decode(const Events *events, const RawRecord *raw, Record *record);
