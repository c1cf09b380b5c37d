#include "symbols/entries.h"

/* A module isn't linked, so every section of it starts at 0. The loader puts the first code first,
 * and only that section's addresses can be known. */
SectionRole section_role(const Elf *elf, const Section *section)
{
    if (!(section->flags & SHF_ALLOC) || section->flags & SHF_TLS)
        return SECTION_IGNORED;
    if (elf->type != ET_REL)
        return section->flags & SHF_EXECINSTR ? SECTION_CODE : SECTION_DATA;
    if (!equal(section->name, ".text"))
        return SECTION_IGNORED;
    const Section *first_code = elf->sections.items;
    while (first_code < section && !section_is_code(first_code))
        first_code++;
    return first_code == section ? SECTION_CODE : SECTION_IGNORED;
}

bool entries_read(Task *task, Arena *arena, const Elf *binary, const Elf *named,
                  SymbolEntries *entries)
{
    entries->symbols = elf_fullest_symbols(named);
    entries->section_count = MIN(named->sections.size, SHN_LORESERVE);
    TRY(entries->section_roles = arena_reserve(task, arena, entries->section_count, 1));
    for (size_t i = 0; i < entries->section_count; i++)
        entries->section_roles[i] = (uint8_t)section_role(named, &named->sections.items[i]);
    const Section *descriptors = elf_section_named(binary, ".opd");
    if (descriptors && binary->target.machine == EM_PPC64)
        entries->descriptors = (Region){descriptors->contents, descriptors->address};
    return true;
}

bool entries_list(Task *task, const SymbolTable *table, Symbols *symbols)
{
    for (size_t number = 1; number < table->entries.symbols.count; number++)
        TRY(entry_add(task, table, number, symbols));
    return true;
}
