/* Reading an ELF file's headers, of either width and byte order. Names of code come from nm; this
 * gives what nm doesn't print. */
#pragma once

#include "base/build_id.h"
#include "base/memory.h"

#include <elf.h>

/* What a tool must know to read code. */
typedef struct {
    bool wide;
    bool big_endian;
    uint8_t os_abi;
    uint16_t machine;
    uint32_t flags;
} Target;

typedef struct {
    uint64_t address;
    uint64_t offset;
    uint64_t size; /* in the file */
    uint32_t type;
    bool executable;
} Segment;

typedef struct {
    uint64_t address;
    uint64_t size;
    uint64_t offset;
    uint64_t flags;
    uint32_t type;
    uint32_t link;
    const char *name;
    Cursor contents; /* empty for SHT_NOBITS */
} Section;

/* It points into the file's bytes. All zeros may be destroyed. */
typedef struct {
    Cursor file;
    Target target;
    uint16_t type;
    BuildId build_id;
    VEC(Segment) segments;
    VEC(Section) sections;
} Elf;

typedef struct {
    uint64_t value;
    uint64_t size;
    uint32_t name_at;
    uint16_t section;
    uint8_t type;
    bool is_local;
} ElfSymbol;

/* A CPERF_ERROR_FORMAT's message continues a sentence that starts with the file's name. */
bool elf_parse(Task *task, Elf *elf, Cursor file);
void elf_destroy(Elf *elf);

/* These give NULL if there is none. */
const Section *elf_section_named(const Elf *elf, const char *name);
const Section *elf_section_of_type(const Elf *elf, uint32_t type);

/* The address of the code at a file offset. False if there is none. */
bool elf_code_address(const Elf *elf, uint64_t offset, uint64_t *address);
/* The file's bytes from an address to the end of its section; empty if there are none. */
Cursor elf_bytes_at(const Elf *elf, uint64_t address);
/* Whether it holds its code, as a separate debug file doesn't. */
bool elf_has_code(const Elf *elf);

/* The full symbol table, or else the dynamic one, or NULL. */
const Section *elf_symbol_list(const Elf *elf);
size_t elf_symbol_count(const Elf *elf, const Section *table);
const char *elf_symbol_name(const Elf *elf, const Section *table, ElfSymbol symbol);

/* An index past the end gives an undefined symbol. It is inline, as callers go through them all. */
HOT_INLINE ElfSymbol elf_symbol(const Elf *elf, const Section *table, uint64_t index)
{
    bool wide = elf->target.wide;
    bool big = table->contents.big_endian;
    size_t size = wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    Cursor entry = cursor_range(table->contents, index * size, size);
    if (entry.left != size)
        return (ElfSymbol){0};
    const uint8_t *info =
        entry.at + (wide ? offsetof(Elf64_Sym, st_info) : offsetof(Elf32_Sym, st_info));
    return (ElfSymbol){
        .value = wide ? load_u64(entry.at + 8, big) : load_u32(entry.at + 4, big),
        .size = wide ? load_u64(entry.at + 16, big) : load_u32(entry.at + 8, big),
        .name_at = load_u32(entry.at, big),
        .section = load_u16(info + 2, big),
        .type = ELF64_ST_TYPE(*info),
        .is_local = ELF64_ST_BIND(*info) == STB_LOCAL,
    };
}

static inline uint64_t elf_word(const Elf *elf, Cursor *cursor)
{
    return elf->target.wide ? cursor_u64(cursor) : cursor_u32(cursor);
}

/* On ARM, the low bit of a symbol's value says Thumb. */
static inline uint64_t elf_symbol_address(const Elf *elf, uint64_t value)
{
    return elf->target.machine == EM_ARM ? value & ~(uint64_t)1 : value;
}

static inline bool section_is_code(const Section *section)
{
    return section->flags & SHF_EXECINSTR && section->flags & SHF_ALLOC && section->size;
}
