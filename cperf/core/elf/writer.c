#include "elf/writer.h"

/* One structure, in the target's byte order. */
typedef struct {
    const Target *target;
    uint8_t bytes[sizeof(Elf64_Ehdr)];
    size_t size;
} Fields;

static void put(Fields *fields, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        fields->bytes[fields->size++] =
            (uint8_t)(value >> 8 * (fields->target->big_endian ? size - 1 - i : i));
}

static void put_word(Fields *fields, uint64_t value)
{
    put(fields, value, fields->target->wide ? 8 : 4);
}

void elf_writer_destroy(ElfWriter *writer)
{
    free(writer->contents.items);
    free(writer->sections.items);
    free(writer->symbols.items);
    free(writer->strings.items);
}

static bool put_name(Task *task, ElfWriter *writer, Fields *fields, const char *name)
{
    put(fields, *name ? writer->strings.size : 0, 4);
    return buffer_append(task, &writer->strings, name, strlen(name) + 1);
}

static bool pad(Task *task, Buffer *buffer)
{
    return buffer_append(task, buffer, (char[8]){0}, -buffer->size % 8);
}

/* `own` is a buffer of the writer's that holds the contents, and may grow by the section's name. */
static bool add_section(Task *task, ElfWriter *writer, const Section *section, const Buffer *own)
{
    size_t symbol_size = writer->target.wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    bool is_symbols = section->type == SHT_SYMTAB;
    Fields header = {.target = &writer->target};
    TRY(put_name(task, writer, &header, section->name) && pad(task, &writer->contents));
    Cursor contents =
        own ? (Cursor){.at = (uint8_t *)own->items, .left = own->size} : section->contents;
    put(&header, section->type, 4);
    put_word(&header, section->flags);
    put_word(&header, section->address);
    put_word(&header, section->type == SHT_NULL ? 0 : writer->contents.size);
    put_word(&header, contents.left);
    put(&header, section->link, 4);
    put(&header, is_symbols ? contents.left / symbol_size : 0, 4); /* how many are local */
    put_word(&header, section->type != SHT_NULL);
    put_word(&header, is_symbols ? symbol_size : 0);
    writer->section_count++;
    return buffer_append(task, &writer->sections, header.bytes, header.size) &&
           buffer_append(task, &writer->contents, contents.at, contents.left);
}

bool elf_writer_add_section(Task *task, ElfWriter *writer, const Section *section)
{
    Section unlinked = *section;
    unlinked.link = 0;
    return add_section(task, writer, &unlinked, NULL);
}

bool elf_writer_add_symbol(Task *task, ElfWriter *writer, const char *name, uint64_t value,
                           uint16_t section)
{
    Fields symbol = {.target = &writer->target};
    TRY(put_name(task, writer, &symbol, name));
    for (int part = 0; part < 2; part++) {
        if (writer->target.wide == (part == 0)) {
            put(&symbol, 0, 2);
            put(&symbol, section, 2);
        } else {
            put_word(&symbol, value);
            put_word(&symbol, 0);
        }
    }
    return buffer_append(task, &writer->symbols, symbol.bytes, symbol.size);
}

bool elf_writer_init(Task *task, ElfWriter *writer, Target target)
{
    *writer = (ElfWriter){.target = target};
    return buffer_append(task, &writer->contents, &(Elf64_Ehdr){0}, sizeof(Elf64_Ehdr)) &&
           elf_writer_add_section(task, writer, &(Section){.name = ""}) &&
           elf_writer_add_symbol(task, writer, "", 0, SHN_UNDEF);
}

bool elf_writer_finish(Task *task, ElfWriter *writer, Cursor *file)
{
    const Target *target = &writer->target;
    Section symbols = {.name = ".symtab", .type = SHT_SYMTAB, .link = writer->section_count + 1U};
    TRY(add_section(task, writer, &symbols, &writer->symbols));
    TRY(add_section(task, writer, &(Section){.name = ".strtab", .type = SHT_STRTAB},
                    &writer->strings));
    TRY(pad(task, &writer->contents));

    Fields header = {target,
                     {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, target->wide ? ELFCLASS64 : ELFCLASS32,
                      target->big_endian ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT, target->os_abi},
                     EI_NIDENT};
    put(&header, ET_EXEC, 2);
    put(&header, target->machine, 2);
    put(&header, EV_CURRENT, 4);
    put_word(&header, 0); /* no entry point, and no segments */
    put_word(&header, 0);
    put_word(&header, writer->contents.size);
    put(&header, target->flags, 4);
    put(&header, target->wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr), 2);
    put(&header, 0, 4);
    put(&header, writer->sections.size / writer->section_count, 2);
    put(&header, writer->section_count, 2);
    put(&header, writer->section_count - 1U, 2);
    memcpy(writer->contents.items, header.bytes, header.size);
    TRY(buffer_append(task, &writer->contents, writer->sections.items, writer->sections.size));
    *file = (Cursor){.at = (uint8_t *)writer->contents.items, .left = writer->contents.size};
    return true;
}
