#include "symbols/eh_frame.h"

#include "base/table.h"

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

/* Bytes that have an address. */
typedef struct {
    const Elf *elf;
    Cursor bytes;
    uint64_t address;
} Region;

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

static uint64_t read_stored(const Elf *elf, Cursor *cursor, unsigned encoding)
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

static uint64_t read_pointer(const Region *region, Cursor *cursor, unsigned encoding)
{
    uint64_t here = region->address + (uint64_t)(cursor->at - region->bytes.at);
    uint64_t value = read_stored(region->elf, cursor, encoding);
    if ((encoding & ~(unsigned)STORED_MASK) == FROM_ITSELF)
        value += here;
    else if (encoding > STORED_MASK)
        cursor->overrun = true;
    return region->elf->target.wide ? value : (uint32_t)value;
}

/* How the descriptions that share this common entry encode their addresses. */
static unsigned read_common_entry(const Elf *elf, Cursor entry)
{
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

/* Without section headers, a segment leads to a header that starts with a pointer to it. */
static Region find_frames(const Elf *elf)
{
    const Section *section = elf_section_named(elf, ".eh_frame");
    if (section)
        return (Region){elf, section->contents, section->address};
    FOR_EACH (segment, elf->segments) {
        if (segment->type != PT_GNU_EH_FRAME)
            continue;
        Region header = {elf, elf_bytes_at(elf, segment->address), segment->address};
        Cursor fields = cursor_from(header.bytes, 1);
        unsigned encoding = cursor_u8(&fields);
        cursor_u16(&fields);
        uint64_t address = read_pointer(&header, &fields, encoding);
        if (!fields.overrun)
            return (Region){elf, elf_bytes_at(elf, address), address};
    }
    return (Region){.elf = elf};
}

bool eh_frame_read(Task *task, const Elf *elf, Symbols *symbols)
{
    Region frames = find_frames(elf);
    CLEANUP(table_destroy) Table encodings = TABLE_OF(NumberEntry);
    for (Cursor rest = frames.bytes; rest.left;) {
        uint64_t position = frames.bytes.left - rest.left;
        Cursor entry = cursor_take(&rest, cursor_u32(&rest));
        uint32_t back_to_common = cursor_u32(&entry);
        if (entry.overrun)
            break;
        if (back_to_common == 0) {
            NumberEntry *common = table_insert(task, &encodings, key_of(position, 0));
            TRY(common);
            common->number = read_common_entry(elf, entry);
            continue;
        }
        const NumberEntry *common =
            table_find(&encodings, key_of(position + 4 - back_to_common, 0));
        unsigned encoding = common ? (unsigned)common->number : UNUSABLE;
        Symbol frame = {
            .address = read_pointer(&frames, &entry, encoding), .name = "", .kind = SYMBOL_FRAME};
        frame.size = read_stored(elf, &entry, encoding);
        TRY(entry.overrun || vec_push(task, symbols, frame));
    }
    return true;
}
