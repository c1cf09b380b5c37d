#include "elf/eh_frame.h"

#include "base/sort.h"

/* A pointer's encoding: the low half says how it is stored, the high half from what it counts. */
enum {
    STORED_WORD = 0x0,
    STORED_ULEB128 = 0x1,
    STORED_U16 = 0x2,
    STORED_U32 = 0x3,
    STORED_U64 = 0x4,
    STORED_S16 = 0xa,
    STORED_S32 = 0xb,
    STORED_S64 = 0xc,
    STORED_MASK = 0xf,
    FROM_ITSELF = 0x10,
    UNUSABLE = 0xff,
};

/* What linkers write at the start of .eh_frame_hdr: a version, and three encodings. A pointer to
 * the entries and a count follow, then a pair for each frame: its address and its entry's. */
static const char SORTED_HEADER[] = "\x01\x1b\x03\x3b";

enum { COUNT_AT = 8, PAIRS_AT = 12, PAIR_SIZE = 8, LONGEST_COMMON_START = 128 };

/* An empty function has an empty frame. More in a row than this are taken for damage. */
enum { MAX_EMPTY_FRAMES = 16 };

static uint64_t read_leb128(Cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = cursor_u8(cursor);
        value |= shift < 64 ? (byte & 0x7f) << shift : 0;
        if (byte < 0x80)
            return value;
    }
}

static uint64_t read_stored(bool wide, Cursor *cursor, unsigned encoding)
{
    switch (encoding & STORED_MASK) {
    case STORED_WORD:
        return wide ? cursor_u64(cursor) : cursor_u32(cursor);
    case STORED_ULEB128:
        return read_leb128(cursor);
    case STORED_U16:
        return cursor_u16(cursor);
    case STORED_U32:
        return cursor_u32(cursor);
    case STORED_S16:
        return (uint64_t)(int16_t)cursor_u16(cursor);
    case STORED_S32:
        return (uint64_t)(int32_t)cursor_u32(cursor);
    case STORED_U64:
    case STORED_S64:
        return cursor_u64(cursor);
    default:
        cursor->overrun = true;
        return 0;
    }
}

static uint64_t read_pointer(bool wide, const Region *region, Cursor *cursor, unsigned encoding)
{
    uint64_t here = region->address + (uint64_t)(cursor->at - region->bytes.at);
    uint64_t value = read_stored(wide, cursor, encoding);
    if ((encoding & ~(unsigned)STORED_MASK) == FROM_ITSELF)
        value += here;
    else if (encoding > STORED_MASK)
        cursor->overrun = true;
    return wide ? value : (uint32_t)value;
}

/* How the descriptions that share this common entry encode their addresses. */
static unsigned read_common_entry(bool wide, Cursor entry)
{
    uint32_t size = cursor_u32(&entry);
    entry = cursor_take(&entry, MIN(size, LONGEST_COMMON_START));
    if (cursor_u32(&entry) != 0 || entry.overrun)
        return UNUSABLE;
    uint8_t version = cursor_u8(&entry);
    const char *letters = cursor_string(&entry);
    if (letters[0] != 'z')
        return letters[0] ? UNUSABLE : STORED_WORD;
    read_leb128(&entry); /* the alignments of code and of data */
    read_leb128(&entry);
    if (version == 1) /* the register with the return address */
        cursor_u8(&entry);
    else
        read_leb128(&entry);
    read_leb128(&entry); /* the size of the letters' data */
    for (letters++; *letters && *letters != 'R'; letters++) {
        if (*letters == 'P')
            read_stored(wide, &entry, cursor_u8(&entry));
        else if (*letters == 'L')
            cursor_u8(&entry);
    }
    unsigned encoding = *letters ? cursor_u8(&entry) : STORED_WORD;
    return entry.overrun ? UNUSABLE : encoding;
}

/* Reads the entry that starts `rest`, and moves past it. A common entry is empty. */
static Extent read_entry(const EhFrame *frames, Cursor *rest)
{
    const Region *entries = &frames->entries;
    uint64_t position = entries->bytes.left - rest->left;
    Cursor entry = cursor_take(rest, cursor_u32(rest));
    uint32_t back_to_common = cursor_u32(&entry);
    rest->overrun |= entry.overrun;
    if (back_to_common == 0)
        return (Extent){0};
    unsigned encoding =
        read_common_entry(frames->wide, cursor_from(entries->bytes, position + 4 - back_to_common));
    uint64_t address = read_pointer(frames->wide, entries, &entry, encoding);
    uint64_t size = read_stored(frames->wide, &entry, encoding);
    return extent_of(address, entry.overrun ? 0 : size);
}

/* A segment leads to the header, and the header to the entries, even with no section headers. */
static void find_regions(EhFrame *frames, const Elf *elf)
{
    FOR_EACH (segment, elf->segments)
        if (segment->type == PT_GNU_EH_FRAME)
            frames->header = (Region){elf_bytes_at(elf, segment->address), segment->address};
    const Section *section = elf_section_named(elf, ".eh_frame");
    Cursor fields = cursor_from(frames->header.bytes, 1);
    unsigned encoding = cursor_u8(&fields);
    cursor_u16(&fields);
    uint64_t address = read_pointer(frames->wide, &frames->header, &fields, encoding);
    if (section)
        frames->entries = (Region){section->contents, section->address};
    else if (!fields.overrun)
        frames->entries = (Region){elf_bytes_at(elf, address), address};
}

bool eh_frame_open(Task *task, EhFrame *frames, const Elf *elf)
{
    *frames = (EhFrame){.wide = elf->target.wide};
    find_regions(frames, elf);
    Cursor pairs = cursor_from(frames->header.bytes, COUNT_AT);
    frames->count = cursor_u32(&pairs);
    if (frames->entries.bytes.left && cursor_starts_with(frames->header.bytes, SORTED_HEADER) &&
        frames->count && frames->count <= pairs.left / PAIR_SIZE)
        return true;
    for (Cursor rest = frames->entries.bytes; rest.left && !rest.overrun;) {
        Extent frame = read_entry(frames, &rest);
        if (frame.start < frame.end)
            TRY(vec_push(task, &frames->walked, frame));
    }
    frames->count = frames->walked.size;
    return vec_sort(task, &frames->walked);
}

void eh_frame_destroy(EhFrame *frames)
{
    free(frames->walked.items);
}

/* Half 0 or 1 of a pair in the header. Both count from the header's own address. */
static inline uint64_t pair_half(const EhFrame *frames, size_t number, size_t half)
{
    const Region *header = &frames->header;
    const uint8_t *at = header->bytes.at + PAIRS_AT + number * PAIR_SIZE + half * 4;
    uint64_t address = header->address + (uint64_t)(int32_t)load_u32(at, header->bytes.big_endian);
    return frames->wide ? address : (uint32_t)address;
}

static inline uint64_t start_of(const EhFrame *frames, size_t number)
{
    return frames->walked.size ? frames->walked.items[number].start : pair_half(frames, number, 0);
}

/* It never reaches past the start of the next. */
static Extent frame_at(const EhFrame *frames, size_t number)
{
    Extent frame;
    if (frames->walked.size) {
        frame = frames->walked.items[number];
    } else {
        const Region *entries = &frames->entries;
        Cursor rest = cursor_from(entries->bytes, pair_half(frames, number, 1) - entries->address);
        frame = read_entry(frames, &rest);
    }
    uint64_t start = start_of(frames, number);
    uint64_t next = number + 1 < frames->count ? start_of(frames, number + 1) : 0;
    uint64_t end = frame.start == start ? frame.end : start;
    /* An empty function's frame can share an address with a real one, on either side of it. */
    return (Extent){start, next > start ? MIN(end, next) : end};
}

static size_t count_starts_up_to(const EhFrame *frames, uint64_t address)
{
    size_t low = 0;
    for (size_t high = frames->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (start_of(frames, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Extent eh_frame_around(const EhFrame *frames, uint64_t address)
{
    size_t passed = count_starts_up_to(frames, address);
    for (size_t back = 1; back <= MIN(passed, MAX_EMPTY_FRAMES); back++) {
        Extent frame = frame_at(frames, passed - back);
        if (extent_holds(frame, address))
            return frame;
        if (frame.start < frame.end)
            break;
    }
    return (Extent){0};
}

uint64_t eh_frame_next_start(const EhFrame *frames, uint64_t address)
{
    size_t passed = count_starts_up_to(frames, address);
    for (size_t next = passed; next < MIN(frames->count, passed + MAX_EMPTY_FRAMES); next++) {
        Extent frame = frame_at(frames, next);
        if (frame.start < frame.end)
            return frame.start;
    }
    return UINT64_MAX;
}
