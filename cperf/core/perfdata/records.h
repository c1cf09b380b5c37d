/* Records: finding where each one ends, and decoding those that are not samples. */
#pragma once

#include "base/build_id.h"
#include "perfdata/events.h"

typedef struct {
    uint32_t type;
    uint16_t misc;
    Cursor bytes;     /* the record, with its header */
    uint64_t payload; /* how many more bytes belong to it */
} Frame;

typedef enum { FRAME_WHOLE, FRAME_CUT, FRAME_NONSENSE } FrameState;

/* Looks at the record that starts `data`. */
static inline FrameState frame_record(Cursor data, bool is_pipe, Frame *frame)
{
    if (data.left < RECORD_HEADER_SIZE)
        return FRAME_CUT;
    frame->type = load_u32(data.at, data.big_endian);
    frame->misc = load_u16(data.at + 4, data.big_endian);
    frame->bytes = data;
    frame->bytes.left = load_u16(data.at + 6, data.big_endian);
    frame->payload = 0;
    if (__builtin_expect(frame->type != RECORD_SAMPLE, false)) {
        /* Refusing these types keeps garbage from passing as a long record of an unknown type. */
        if (frame->type == 0 || frame->type > LAST_RECORD_TYPE)
            return FRAME_NONSENSE;
        Cursor body = cursor_from(frame->bytes, RECORD_HEADER_SIZE);
        bool whole = frame->bytes.left <= data.left;
        if (frame->type == RECORD_AUXTRACE && whole)
            frame->payload = cursor_u64(&body);
        if (frame->type == RECORD_TRACING_DATA && is_pipe && whole)
            frame->payload = cursor_u32(&body);
        if (frame->type > RECORD_SIMPLEPERF && frame->misc) { /* the high half of the size */
            frame->payload = ((uint64_t)frame->misc << 16) + frame->bytes.left - RECORD_HEADER_SIZE;
            frame->bytes.left = RECORD_HEADER_SIZE;
        }
    }
    if (frame->bytes.left < RECORD_HEADER_SIZE)
        return FRAME_NONSENSE;
    return frame->bytes.left <= data.left ? FRAME_WHOLE : FRAME_CUT;
}

/* A decoded record. Fields that its type lacks are zero. Pointers last as long as the Frame's. */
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
bool record_decode(const Events *events, const Frame *frame, Record *record);
