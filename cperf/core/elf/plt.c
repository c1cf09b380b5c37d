#include "elf/plt.h"

#include "base/sort.h"
#include "base/text.h"

#include <inttypes.h>

/* Types of relocation that musl's elf.h lacks. */
enum { AARCH64_IRELATIVE = 1032, S390_IRELATIVE = 61 };

/* Each decoder moves past the start of a stub, and returns the address of its slot, or 0. */
typedef uint64_t Decoder(const Elf *elf, Cursor *code, uint64_t address);

static bool skip(Cursor *code, const char *bytes, size_t operand_size)
{
    bool found = cursor_starts_with(*code, bytes);
    if (found)
        cursor_take(code, strlen(bytes) + operand_size);
    return found;
}

static uint64_t decode_x86(const Elf *elf, Cursor *code, uint64_t address)
{
    size_t before = code->left;
    skip(code, "\xf3\x0f\x1e", 1); /* endbr */
    skip(code, "\x41\xbb", 4);     /* mold's mov $index, %r11d */
    skip(code, "\xf2", 0);         /* bnd */
    if (skip(code, "\xff\x25", 0)) {
        uint32_t operand = cursor_u32(code);
        return elf->target.machine == EM_386
                   ? operand
                   : address + (before - code->left) + sign_extend(operand, 32);
    }
    if (!skip(code, "\xff\xa3", 0)) /* jmp *offset(%ebx) */
        return 0;
    const Section *got = elf_section_named(elf, ".got.plt");
    got = got ? got : elf_section_named(elf, ".got");
    return got ? (uint32_t)(got->address + cursor_u32(code)) : 0;
}

static uint64_t decode_aarch64(const Elf *elf, Cursor *code, uint64_t address)
{
    (void)elf;
    code->big_endian = false;
    address += skip(code, "\x5f\x24\x03\xd5", 0) ? 4 : 0; /* bti c */
    uint32_t page = cursor_u32(code);                     /* adrp x16, page */
    uint32_t load = cursor_u32(code);                     /* ldr x17, [x16, #offset] */
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = sign_extend((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
    return (address & ~(uint64_t)0xfff) + (pages << 12) + (uint64_t)(load >> 10 & 0xfff) * 8;
}

static uint64_t decode_arm(const Elf *elf, Cursor *code, uint64_t address)
{
    (void)elf;
    address += skip(code, "\x78\x47", 2) ? 4 : 0; /* bx pc, for callers in Thumb code */
    uint32_t slot = (uint32_t)address + 8;
    uint32_t word = cursor_u32(code);
    if (word >> 12 != 0xe28fc) /* add ip, pc, #high */
        return 0;
    do {
        unsigned rotation = (word >> 8 & 0xf) * 2;
        slot += (word & 0xff) >> rotation | (word & 0xff) << (32 - rotation) % 32;
        word = cursor_u32(code);
    } while (word >> 12 == 0xe28cc); /* add ip, ip, #more */
    return word >> 12 == 0xe5bcf ? slot + (word & 0xfff) : 0; /* ldr pc, [ip, #low]! */
}

static uint64_t decode_riscv(const Elf *elf, Cursor *code, uint64_t address)
{
    (void)elf;
    uint32_t high = cursor_u32(code); /* auipc t3, high */
    uint32_t load = cursor_u32(code); /* ld t3, low(t3) */
    if ((high & 0xfff) != 0xe17 || (load & 0xf8fff) != 0xe0e03)
        return 0;
    return address + sign_extend(high & 0xfffff000, 32) + sign_extend(load >> 20, 12);
}

static uint64_t decode_s390(const Elf *elf, Cursor *code, uint64_t address)
{
    (void)elf;
    return skip(code, "\xc0\x10", 0) ? address + 2 * sign_extend(cursor_u32(code), 32)
                                     : 0; /* larl */
}

typedef struct {
    uint16_t machine;
    uint32_t indirect_relocation;
    size_t alignment; /* of stubs */
    Decoder *decode;
} Linkage;

/* PowerPC's stubs lie among the code, and have symbols. */
static const Linkage LINKAGES[] = {
    {EM_X86_64, R_X86_64_IRELATIVE, 8, decode_x86},
    {EM_386, R_386_IRELATIVE, 8, decode_x86},
    {EM_AARCH64, AARCH64_IRELATIVE, 4, decode_aarch64},
    {EM_ARM, R_ARM_IRELATIVE, 4, decode_arm},
    {EM_RISCV, 58, 16, decode_riscv},
    {EM_S390, S390_IRELATIVE, 32, decode_s390},
};

bool section_is_plt(const Section *section)
{
    return section_is_code(section) &&
           (starts_with(section->name, ".plt") || equal(section->name, ".iplt"));
}

/* A large library starts its relocations with a few hundred thousand that name nothing. */
static uint64_t nameless_relocations(const Elf *elf, const Section *relocations)
{
    const Section *dynamic = elf_section_of_type(elf, SHT_DYNAMIC);
    uint64_t count = 0;
    bool applies = false;
    for (Cursor entries = dynamic ? dynamic->contents : (Cursor){0}; entries.left;) {
        uint64_t tag = elf_word(elf, &entries);
        uint64_t value = elf_word(elf, &entries);
        applies |= (tag == DT_RELA || tag == DT_REL) && value == relocations->address;
        count = tag == DT_RELACOUNT || tag == DT_RELCOUNT ? value : count;
    }
    return applies ? MIN(count, UINT32_MAX) : 0;
}

static bool holds(const Section *section, uint64_t address)
{
    return section && address - section->address < section->size;
}

/* An ifunc's slot has its resolver's address in `size`. */
static bool read_slots(Task *task, const Elf *elf, const Linkage *linkage,
                       const Section *relocations, Arena *arena, Symbols *slots)
{
    ElfSymbols names = elf_symbols(elf, SHT_DYNSYM);
    const Section *got = elf_section_named(elf, ".got");
    const Section *got_plt = elf_section_named(elf, ".got.plt");
    bool wide = elf->target.wide;
    bool has_addends = relocations->type == SHT_RELA;
    uint64_t entry_size = (uint64_t)(wide ? 8 : 4) * (has_addends ? 3 : 2);
    Cursor entries =
        cursor_from(relocations->contents, nameless_relocations(elf, relocations) * entry_size);
    while (entries.left >= entry_size) {
        Symbol slot = {.address = elf_word(elf, &entries), .kind = SYMBOL_DATA};
        uint64_t info = elf_word(elf, &entries);
        uint64_t addend = has_addends ? elf_word(elf, &entries) : 0;
        if (!holds(got, slot.address) && !holds(got_plt, slot.address))
            continue;
        uint64_t index = wide ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
        uint64_t type = wide ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
        if (index) {
            const char *name = elf_symbol_name(&names, elf_symbol(&names, index));
            slot.name = arena_string(task, arena, name);
        } else if (linkage && type == linkage->indirect_relocation) {
            Cursor contents = elf_bytes_at(elf, slot.address);
            slot.size = has_addends ? addend : elf_word(elf, &contents);
            slot.name = arena_format(task, arena, "*ABS*+0x%" PRIx64, slot.size);
        } else {
            continue;
        }
        TRY(slot.name);
        if (*slot.name)
            TRY(vec_push(task, slots, slot));
    }
    return true;
}

/* Each stub reaches to the next. What comes before the first takes the section's name. */
static bool read_stubs(Task *task, const Elf *elf, const Linkage *linkage, const Section *section,
                       Arena *arena, Plt *plt)
{
    Symbol last = {section->address, .name = arena_string(task, arena, section->name)};
    TRY(last.name);
    for (size_t position = 0; position < section->contents.left;) {
        uint64_t address = section->address + position;
        Cursor code = cursor_from(section->contents, position);
        uint64_t target = linkage->decode(elf, &code, address);
        const Symbol *slot = symbol_before(&plt->slots, target);
        position += linkage->alignment;
        if (code.overrun || !slot || slot->address != target)
            continue;
        while (position < section->contents.left - code.left)
            position += linkage->alignment;
        last.size = address - last.address;
        if (last.size)
            TRY(vec_push(task, &plt->stubs, last));
        last = (Symbol){address, .name = slot->name, .kind = SYMBOL_STUB};
        if (slot->size)
            TRY(vec_push(task, &plt->indirect, (IndirectStub){plt->stubs.size, slot->size}));
    }
    last.size = section->address + section->size - last.address;
    return vec_push(task, &plt->stubs, last);
}

bool plt_read(Task *task, const Elf *elf, Arena *arena, Plt *plt)
{
    enum { MAX_SECTIONS = 16 }; /* of each kind; linkers write two or three */
    const Linkage *linkage = NULL;
    for (size_t i = 0; i < COUNT_OF(LINKAGES); i++)
        linkage = LINKAGES[i].machine == elf->target.machine ? &LINKAGES[i] : linkage;
    int seen = 0;
    FOR_EACH (section, elf->sections)
        if ((section->type == SHT_RELA || section->type == SHT_REL) && section->flags & SHF_ALLOC &&
            seen++ < MAX_SECTIONS)
            TRY(read_slots(task, elf, linkage, section, arena, &plt->slots));
    TRY(vec_sort(task, &plt->slots));
    seen = 0;
    FOR_EACH (section, elf->sections)
        if (linkage && section_is_plt(section) && seen++ < MAX_SECTIONS)
            TRY(read_stubs(task, elf, linkage, section, arena, plt));
    return true;
}

void plt_destroy(Plt *plt)
{
    free(plt->slots.items);
    free(plt->stubs.items);
    free(plt->indirect.items);
}
