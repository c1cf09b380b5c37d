#include "elf/elf.h"

#include "base/text.h"

#define SIZE_OF(elf, Type) ((elf)->target.wide ? sizeof(Elf64_##Type) : sizeof(Elf32_##Type))

void elf_destroy(Elf *elf)
{
    free(elf->segments.items);
    free(elf->sections.items);
    *elf = (Elf){0};
}

static bool damaged(Task *task, const char *part)
{
    return fail_at(task, 0, "is damaged or cut short (in its %s)", part);
}

static bool read_segments(Task *task, Elf *elf, uint64_t offset, uint64_t count)
{
    Cursor table = cursor_range(elf->file, offset, count * SIZE_OF(elf, Phdr));
    if (count && table.overrun)
        return damaged(task, "program headers");
    while (table.left) {
        Segment segment = {.type = cursor_u32(&table)};
        uint32_t flags = elf->target.wide ? cursor_u32(&table) : 0;
        segment.offset = elf_word(elf, &table);
        segment.address = elf_word(elf, &table);
        elf_word(elf, &table);
        segment.size = elf_word(elf, &table);
        elf_word(elf, &table);
        flags |= elf->target.wide ? 0 : cursor_u32(&table);
        elf_word(elf, &table);
        segment.executable = segment.type == PT_LOAD && flags & PF_X;
        TRY(vec_push(task, &elf->segments, segment));
    }
    return true;
}

/* Returns the offset of its name. */
static uint32_t read_section(const Elf *elf, Cursor *table, Section *section)
{
    uint32_t name = cursor_u32(table);
    *section = (Section){.type = cursor_u32(table)};
    section->flags = elf_word(elf, table);
    section->address = elf_word(elf, table);
    section->offset = elf_word(elf, table);
    section->size = elf_word(elf, table);
    section->link = cursor_u32(table);
    cursor_u32(table);
    elf_word(elf, table);
    elf_word(elf, table);
    if (section->type != SHT_NOBITS && section->type != SHT_NULL && section->size)
        section->contents = cursor_range(elf->file, section->offset, section->size);
    return name;
}

static bool read_sections(Task *task, Elf *elf, uint64_t offset, uint64_t count,
                          uint64_t names_index)
{
    /* Numbers that don't fit the file header are in the first section's. */
    Section first;
    Cursor table = cursor_from(elf->file, offset);
    read_section(elf, &table, &first);
    count = count ? count : MIN(first.size, UINT32_MAX);
    names_index = names_index == SHN_XINDEX ? first.link : names_index;

    Section names;
    Cursor all = cursor_range(elf->file, offset, count * SIZE_OF(elf, Shdr));
    table = cursor_from(all, names_index * SIZE_OF(elf, Shdr));
    read_section(elf, &table, &names);
    if (table.overrun || (names_index && names.type != SHT_STRTAB))
        return damaged(task, "section headers");
    while (all.left) {
        Section section;
        Cursor name = cursor_from(names.contents, read_section(elf, &all, &section));
        section.name = cursor_string(&name);
        if (section.contents.overrun || (names_index && name.overrun))
            return damaged(task, "sections");
        TRY(vec_push(task, &elf->sections, section));
    }
    FOR_EACH (section, elf->sections)
        if ((section->type == SHT_SYMTAB || section->type == SHT_DYNSYM) &&
            (section->link >= count || elf->sections.items[section->link].type != SHT_STRTAB))
            return damaged(task, "symbol table");
    return true;
}

static void find_build_id(Elf *elf)
{
    FOR_EACH (section, elf->sections)
        if (section->type == SHT_NOTE && !elf->build_id.size)
            elf->build_id = build_id_from_notes(section->contents);
    FOR_EACH (segment, elf->segments)
        if (segment->type == PT_NOTE && !elf->build_id.size)
            elf->build_id =
                build_id_from_notes(cursor_range(elf->file, segment->offset, segment->size));
}

bool elf_parse(Task *task, Elf *elf, Cursor file)
{
    if (!cursor_starts_with(file, ELFMAG))
        return fail_at(task, 0, file.left ? "is not an ELF file" : "is empty, not an ELF file");
    Cursor header = cursor_from(file, EI_CLASS);
    uint8_t width = cursor_u8(&header);
    uint8_t order = cursor_u8(&header);
    uint8_t version = cursor_u8(&header);
    file.big_endian = order == ELFDATA2MSB;
    *elf =
        (Elf){file, .target = {width == ELFCLASS64, file.big_endian, .os_abi = cursor_u8(&header)}};

    header = cursor_from(file, EI_NIDENT);
    elf->type = cursor_u16(&header);
    elf->target.machine = cursor_u16(&header);
    cursor_u32(&header);
    elf_word(elf, &header);
    uint64_t segments_at = elf_word(elf, &header);
    uint64_t sections_at = elf_word(elf, &header);
    elf->target.flags = cursor_u32(&header);
    cursor_u16(&header);
    uint16_t segment_size = cursor_u16(&header);
    uint16_t segment_count = cursor_u16(&header);
    uint16_t section_size = cursor_u16(&header);
    uint16_t section_count = cursor_u16(&header);
    uint16_t names_index = cursor_u16(&header);
    if (header.overrun || (width != ELFCLASS32 && width != ELFCLASS64) ||
        (order != ELFDATA2LSB && order != ELFDATA2MSB) || version != EV_CURRENT ||
        (segment_count && segment_size != SIZE_OF(elf, Phdr)) ||
        (sections_at && section_size != SIZE_OF(elf, Shdr)))
        return damaged(task, "header");

    TRY(read_segments(task, elf, segments_at, segment_count));
    if (sections_at)
        TRY(read_sections(task, elf, sections_at, section_count, names_index));
    FOR_EACH (segment, elf->segments)
        if (segment->executable && segment->size && !sections_at &&
            cursor_range(file, segment->offset, segment->size).overrun)
            return damaged(task, "code");
    find_build_id(elf);
    return true;
}

const Section *elf_section_named(const Elf *elf, const char *name)
{
    FOR_EACH (section, elf->sections)
        if (equal(section->name, name))
            return section;
    return NULL;
}

const Section *elf_section_of_type(const Elf *elf, uint32_t type)
{
    FOR_EACH (section, elf->sections)
        if (section->type == type)
            return section;
    return NULL;
}

bool elf_code_address(const Elf *elf, uint64_t offset, uint64_t *address)
{
    FOR_EACH (segment, elf->segments) {
        if (segment->executable && offset >= segment->offset &&
            offset - segment->offset < segment->size) {
            *address = segment->address + (offset - segment->offset);
            return true;
        }
    }
    /* Some versions of `perf inject --jit` write no segment, or one that ends before the code. */
    FOR_EACH (section, elf->sections) {
        if (section_is_code(section) && offset - section->offset < section->contents.left) {
            *address = section->address + (offset - section->offset);
            return true;
        }
    }
    return false;
}

Cursor elf_bytes_at(const Elf *elf, uint64_t address)
{
    FOR_EACH (section, elf->sections)
        if (section->flags & SHF_ALLOC && address - section->address < section->contents.left)
            return cursor_from(section->contents, address - section->address);
    FOR_EACH (segment, elf->segments)
        if (!elf->sections.size && segment->type == PT_LOAD &&
            address - segment->address < segment->size)
            return cursor_from(cursor_range(elf->file, segment->offset, segment->size),
                               address - segment->address);
    return (Cursor){0};
}

bool elf_has_code(const Elf *elf)
{
    FOR_EACH (section, elf->sections)
        if (section_is_code(section) && section->contents.left)
            return true;
    return elf->sections.size == 0;
}
