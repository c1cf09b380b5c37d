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

HOT_INLINE uint64_t read_stored(const Elf *elf, Cursor *cursor, unsigned encoding)
{
    switch (encoding & STORED_MASK) {
    case STORED_WORD:
        return elf_word(elf, cursor);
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

HOT_INLINE uint64_t read_pointer(const Elf *elf, const Region *region, Cursor *cursor,
                                 unsigned encoding)
{
    uint64_t here = region->address + (uint64_t)(cursor->at - region->bytes.at);
    uint64_t value = read_stored(elf, cursor, encoding);
    if ((encoding & ~(unsigned)STORED_MASK) == FROM_ITSELF)
        value += here;
    else if (encoding > STORED_MASK)
        cursor->overrun = true;
    return elf->target.wide ? value : (uint32_t)value;
}

/* How the descriptions that share this common entry encode their addresses. */
static unsigned read_common_entry(const Elf *elf, Cursor entry)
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
            read_stored(elf, &entry, cursor_u8(&entry));
        else if (*letters == 'L')
            cursor_u8(&entry);
    }
    unsigned encoding = *letters ? cursor_u8(&entry) : STORED_WORD;
    return entry.overrun ? UNUSABLE : encoding;
}

/* Reads the entry that starts `rest`, and moves past it. A common entry is empty. */
HOT_INLINE Extent read_entry(FrameIndex *index, Cursor *rest)
{
    const Region *entries = &index->entries;
    uint64_t position = entries->bytes.left - rest->left;
    Cursor entry = cursor_take(rest, cursor_u32(rest));
    uint32_t back_to_common = cursor_u32(&entry);
    rest->overrun |= entry.overrun;
    if (back_to_common == 0)
        return (Extent){0};
    if (index->common_at != position + 4 - back_to_common) {
        index->common_at = position + 4 - back_to_common;
        index->encoding =
            read_common_entry(index->elf, cursor_from(entries->bytes, index->common_at));
    }
    uint64_t address = read_pointer(index->elf, entries, &entry, index->encoding);
    uint64_t size = read_stored(index->elf, &entry, index->encoding);
    return extent_of(address, entry.overrun ? 0 : size);
}

/* A segment leads to the header, and the header to the entries, even with no section headers. */
static void find_regions(FrameIndex *index)
{
    const Elf *elf = index->elf;
    FOR_EACH (segment, elf->segments)
        if (segment->type == PT_GNU_EH_FRAME)
            index->header = (Region){elf_bytes_at(elf, segment->address), segment->address};
    const Section *section = elf_section_named(elf, ".eh_frame");
    Cursor fields = cursor_from(index->header.bytes, 1);
    unsigned encoding = cursor_u8(&fields);
    cursor_u16(&fields);
    uint64_t address = read_pointer(elf, &index->header, &fields, encoding);
    if (section)
        index->entries = (Region){section->contents, section->address};
    else if (!fields.overrun)
        index->entries = (Region){elf_bytes_at(elf, address), address};
}

bool frame_index_open(Task *task, FrameIndex *index, const Elf *elf)
{
    *index = (FrameIndex){elf, .common_at = UINT64_MAX, .encoding = UNUSABLE};
    find_regions(index);
    Cursor pairs = cursor_from(index->header.bytes, COUNT_AT);
    index->count = cursor_u32(&pairs);
    if (index->entries.bytes.left && cursor_starts_with(index->header.bytes, SORTED_HEADER) &&
        index->count && index->count <= pairs.left / PAIR_SIZE)
        return true;
    for (Cursor rest = index->entries.bytes; rest.left && !rest.overrun;) {
        Extent frame = read_entry(index, &rest);
        TRY(frame.start == frame.end || vec_push(task, &index->walked, frame));
    }
    index->count = index->walked.size;
    return vec_sort(task, &index->walked);
}

void frame_index_destroy(FrameIndex *index)
{
    free(index->walked.items);
}

/* Half 0 or 1 of a pair in the header. Both count from the header's own address. */
static inline uint64_t pair_half(const FrameIndex *index, size_t number, size_t half)
{
    const Region *header = &index->header;
    const uint8_t *at = header->bytes.at + PAIRS_AT + number * PAIR_SIZE + half * 4;
    uint64_t address = header->address + (uint64_t)(int32_t)load_u32(at, header->bytes.big_endian);
    return index->elf->target.wide ? address : (uint32_t)address;
}

static inline uint64_t start_of(const FrameIndex *index, size_t number)
{
    return index->walked.size ? index->walked.items[number].start : pair_half(index, number, 0);
}

HOT_INLINE Extent frame_at(FrameIndex *index, size_t number)
{
    Extent frame;
    if (index->walked.size) {
        frame = index->walked.items[number];
    } else {
        const Region *entries = &index->entries;
        Cursor rest = cursor_from(entries->bytes, pair_half(index, number, 1) - entries->address);
        frame = read_entry(index, &rest);
    }
    uint64_t start = start_of(index, number);
    uint64_t next = number + 1 < index->count ? start_of(index, number + 1) : 0;
    uint64_t end = frame.start == start ? frame.end : start;
    /* An empty function's frame can share an address with a real one, on either side of it. */
    return (Extent){start, next > start ? MIN(end, next) : end};
}

Extent frame_index_at(FrameIndex *index, size_t number)
{
    return frame_at(index, number);
}

size_t frame_index_count_up_to(const FrameIndex *index, uint64_t address)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (start_of(index, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool eh_frame_read(Task *task, const Elf *elf, Symbols *symbols)
{
    CLEANUP(frame_index_destroy) FrameIndex index = {0};
    TRY(frame_index_open(task, &index, elf) &&
        vec_reserve(task, symbols, symbols->size + index.count));
    for (size_t number = 0; number < index.count; number++) {
        Extent frame = frame_at(&index, number);
        symbols->items[symbols->size++] =
            (Symbol){frame.start, frame.end - frame.start, "", .kind = SYMBOL_FRAME};
    }
    return true;
}
