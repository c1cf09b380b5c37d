/* Writing a small ELF file in memory, to show a tool only what it needs to see. */
#pragma once

#include "elf/elf.h"

typedef struct {
    Target target;
    Buffer contents; /* the file so far */
    Buffer sections;
    Buffer symbols;
    Buffer strings;
    uint16_t section_count;
} ElfWriter;

bool elf_writer_init(Task *task, ElfWriter *writer, Target target);
void elf_writer_destroy(ElfWriter *writer);

/* Takes the name, type, flags, address and contents. Its index is then `section_count` - 1. */
bool elf_writer_add_section(Task *task, ElfWriter *writer, const Section *section);
/* Adds a local symbol without type or size. */
bool elf_writer_add_symbol(Task *task, ElfWriter *writer, const char *name, uint64_t value,
                           uint16_t section);
/* The file belongs to the writer. */
bool elf_writer_finish(Task *task, ElfWriter *writer, Cursor *file);
