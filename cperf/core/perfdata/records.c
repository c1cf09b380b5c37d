#include "perfdata/records.h"

static Cursor from_end(Cursor body, uint8_t distance)
{
    return cursor_from(body, distance ? (uint64_t)body.left - distance : UINT64_MAX);
}

/* Takes the trailer off the end of `body`. */
static void read_trailer(const Events *events, Cursor *body, Record *record)
{
    const Event *first = events->list.items;
    Cursor field = from_end(*body, first->trailer_id_at);
    record->event = events_find(events, cursor_u64(&field));
    if (!record->event)
        record->event = first;
    field = from_end(*body, record->event->trailer_time_at);
    record->time = cursor_u64(&field);
    field = from_end(*body, record->event->trailer_tid_at);
    record->pid = cursor_u32(&field);
    record->tid = cursor_u32(&field);
    *body = cursor_range(*body, 0, (uint64_t)body->left - record->event->trailer_size);
}

static void read_file_identity(Cursor *body, Record *record)
{
    if (record->misc & MISC_MMAP_BUILD_ID) {
        uint8_t size = cursor_u8(body);
        cursor_take(body, 3);
        Cursor bytes = cursor_take(body, BUILD_ID_SIZE);
        bytes.left = MIN(bytes.left, size);
        record->build_id = build_id_from(bytes);
    } else {
        record->device = (uint64_t)cursor_u32(body) << 32;
        record->device |= cursor_u32(body);
        record->inode = cursor_u64(body);
        record->generation = cursor_u64(body);
    }
    /* The protection and flags come next, but kernels before 3.16, such as RHEL 7.0's, go straight
     * on to the name. No protection starts with the byte that a name does. */
    if (!cursor_starts_with(*body, "/") && !cursor_starts_with(*body, "[")) {
        cursor_u32(body);
        record->is_shared = cursor_u32(body) & 1;
    }
}

static void read_map(Cursor *body, Record *record)
{
    record->pid = cursor_u32(body);
    record->tid = cursor_u32(body);
    record->start = cursor_u64(body);
    record->length = cursor_u64(body);
    record->file_offset = cursor_u64(body);
    if (record->type == RECORD_MMAP2)
        read_file_identity(body, record);
    record->name = cursor_string(body);
}

bool record_decode(const Events *events, const RawRecord *raw, Record *record)
{
    enum { KSYMBOL_UNREGISTER = 1 };
    *record = (Record){.type = raw->type, .misc = raw->misc};
    Cursor body = cursor_from(raw->bytes, RECORD_HEADER_SIZE);
    if (raw->type < RECORD_ATTR && events->list.size)
        read_trailer(events, &body, record);

    switch (raw->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        read_map(&body, record);
        break;
    case RECORD_COMM:
        record->pid = cursor_u32(&body);
        record->tid = cursor_u32(&body);
        record->name = cursor_string(&body);
        break;
    case RECORD_FORK:
    case RECORD_EXIT:
        record->pid = cursor_u32(&body);
        record->parent_pid = cursor_u32(&body);
        record->tid = cursor_u32(&body);
        record->parent_tid = cursor_u32(&body);
        break;
    case RECORD_LOST:
        cursor_u64(&body);
        record->lost = cursor_u64(&body);
        break;
    case RECORD_LOST_SAMPLES:
        record->lost = cursor_u64(&body);
        break;
    case RECORD_KSYMBOL:
        record->start = cursor_u64(&body);
        record->length = cursor_u32(&body);
        cursor_u16(&body);
        record->withdrawn = cursor_u16(&body) & KSYMBOL_UNREGISTER;
        record->name = cursor_string(&body);
        break;
    case RECORD_DEFERRED_CHAIN: {
        record->cookie = cursor_u64(&body);
        uint64_t count = cursor_u64(&body);
        record->chain = cursor_take(&body, MIN(count, UINT32_MAX) * 8);
        break;
    }
    default:
        return true;
    }
    return !body.overrun;
}
