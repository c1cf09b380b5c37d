#include "elf/eh_frame.h"

#include "base/leb128.h"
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
};

/* What linkers write at the start of .eh_frame_hdr: a version, and three encodings. A pointer to
 * the entries and a count follow, then a pair for each frame: its address and its entry's. */
static const char SORTED_HEADER[] = "\x01\x1b\x03\x3b";

enum { COUNT_AT = 8, PAIRS_AT = 12, PAIR_SIZE = 8, LONGEST_COMMON_START = 128 };

#define IS_COMMON UINT64_MAX

/* An empty function has an empty frame. More in a row than this are taken for damage. */
enum { MAX_EMPTY_FRAMES = 16 };

static uint64_t read_stored(bool wide, Cursor *cursor, unsigned encoding)
{
    switch (encoding & STORED_MASK) {
    case STORED_WORD:
        return wide ? cursor_u64(cursor) : cursor_u32(cursor);
    case STORED_ULEB128:
        return cursor_uleb128(cursor);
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

/* Moves `rest` past an entry, and returns what follows its length and id. `common` gets where its
 * common entry is, or IS_COMMON. */
static Cursor take_entry(const EhFrame *frames, Cursor *rest, uint64_t *common)
{
    uint64_t size = cursor_u32(rest);
    bool is_long = size == UINT32_MAX;
    if (is_long)
        size = cursor_u64(rest);
    uint64_t position = frames->entries.bytes.left - rest->left;
    Cursor entry = cursor_take(rest, size);
    if (frames->is_debug_frame) {
        uint64_t id = is_long ? cursor_u64(&entry) : cursor_u32(&entry);
        *common = id == UINT32_MAX ? IS_COMMON : id;
    } else {
        uint32_t back = cursor_u32(&entry);
        *common = back ? position - back : IS_COMMON;
    }
    rest->overrun |= entry.overrun;
    return entry;
}

/* Each letter of the augmentation says what comes next in its data. */
static bool read_augmentation(bool wide, const char *letters, Cursor data, FrameDescription *frame)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            frame->encoding = cursor_u8(&data);
        else if (*letters == 'P')
            read_stored(wide, &data, cursor_u8(&data));
        else if (*letters == 'L')
            cursor_u8(&data);
        else if (*letters == 'S')
            frame->is_signal_frame = true;
    }
    return !data.overrun;
}

/* False if it is damaged, or of an unknown kind. */
static bool read_common_entry(const EhFrame *frames, uint64_t position, FrameDescription *frame)
{
    Cursor rest = cursor_from(frames->entries.bytes, position);
    uint64_t common;
    Cursor whole = take_entry(frames, &rest, &common);
    Cursor entry = cursor_range(whole, 0, MIN(whole.left, LONGEST_COMMON_START));
    uint8_t version = cursor_u8(&entry);
    const char *letters = cursor_string(&entry);
    cursor_take(&entry, version >= 4 ? 2 : 0); /* the sizes of addresses and segments */
    frame->code_alignment = cursor_uleb128(&entry);
    frame->data_alignment = cursor_sleb128(&entry);
    frame->return_register = version == 1 ? cursor_u8(&entry) : cursor_uleb128(&entry);
    frame->has_augmentation = letters[0] == 'z';
    Cursor data = cursor_take(&entry, frame->has_augmentation ? cursor_uleb128(&entry) : 0);
    if (common != IS_COMMON || entry.overrun)
        return false;
    frame->programs[0] = cursor_from(whole, (uint64_t)(entry.at - whole.at));
    /* In .debug_frame, the assembler writes the letters without the data. */
    bool is_known = frame->has_augmentation || !letters[strspn(letters, "SB")];
    return is_known && read_augmentation(frames->wide, letters, data, frame);
}

/* Reads the entry that starts `rest`, and moves past it. A common entry has no code. */
static FrameDescription read_entry(const EhFrame *frames, Cursor *rest)
{
    FrameDescription frame = {0};
    uint64_t common;
    Cursor entry = take_entry(frames, rest, &common);
    if (common == IS_COMMON || !read_common_entry(frames, common, &frame))
        return frame;
    uint64_t address = read_pointer(frames->wide, &frames->entries, &entry, frame.encoding);
    uint64_t size = read_stored(frames->wide, &entry, frame.encoding);
    frame.code = extent_of(address, entry.overrun ? 0 : size);
    cursor_take(&entry, frame.has_augmentation ? cursor_uleb128(&entry) : 0);
    frame.programs[1] = entry;
    return frame;
}

static bool walk_entries(Task *task, EhFrame *frames)
{
    for (Cursor rest = frames->entries.bytes; rest.left && !rest.overrun;) {
        uint64_t position = frames->entries.bytes.left - rest.left;
        Extent code = read_entry(frames, &rest).code;
        /* The linker leaves the frames of code that it discarded in .debug_frame, at address 0. */
        if (code.start < code.end && (code.start || !frames->is_debug_frame))
            TRY(vec_push(task, &frames->walked, (FrameStart){code.start, position}));
    }
    frames->count = frames->walked.size;
    return vec_sort(task, &frames->walked);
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
    return walk_entries(task, frames);
}

bool debug_frame_open(Task *task, EhFrame *frames, bool wide, Cursor contents)
{
    *frames = (EhFrame){wide, .is_debug_frame = true, .entries.bytes = contents};
    return walk_entries(task, frames);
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
static FrameDescription frame_at(const EhFrame *frames, size_t number)
{
    const Region *entries = &frames->entries;
    uint64_t position = frames->walked.size ? frames->walked.items[number].position
                                            : pair_half(frames, number, 1) - entries->address;
    Cursor rest = cursor_from(entries->bytes, position);
    FrameDescription frame = read_entry(frames, &rest);
    uint64_t start = start_of(frames, number);
    uint64_t next = number + 1 < frames->count ? start_of(frames, number + 1) : 0;
    uint64_t end = frame.code.start == start ? frame.code.end : start;
    /* An empty function's frame can share an address with a real one, on either side of it. */
    frame.code = (Extent){start, next > start ? MIN(end, next) : end};
    return frame;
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

FrameDescription eh_frame_describe(const EhFrame *frames, uint64_t address)
{
    size_t passed = count_starts_up_to(frames, address);
    for (size_t back = 1; back <= MIN(passed, MAX_EMPTY_FRAMES); back++) {
        FrameDescription frame = frame_at(frames, passed - back);
        if (extent_holds(frame.code, address))
            return frame;
        if (frame.code.start < frame.code.end)
            break;
    }
    return (FrameDescription){0};
}

uint64_t eh_frame_next_start(const EhFrame *frames, uint64_t address)
{
    size_t passed = count_starts_up_to(frames, address);
    for (size_t next = passed; next < MIN(frames->count, passed + MAX_EMPTY_FRAMES); next++) {
        Extent frame = frame_at(frames, next).code;
        if (frame.start < frame.end)
            return frame.start;
    }
    return UINT64_MAX;
}
