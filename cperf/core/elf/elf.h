/* Reading an ELF file's headers, of either width and byte order. */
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

static inline uint64_t elf_word(const Elf *elf, Cursor *cursor)
{
    return elf->target.wide ? cursor_u64(cursor) : cursor_u32(cursor);
}

static inline bool section_is_code(const Section *section)
{
    return section->flags & SHF_EXECINSTR && section->flags & SHF_ALLOC && section->size;
}
