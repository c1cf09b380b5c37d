/* What an entry of an ELF symbol table means, by the rules with which nm chooses its letter. */
#pragma once

#include "symbols/symbol_table.h"

typedef enum { SECTION_IGNORED, SECTION_CODE, SECTION_DATA } SectionRole;

SectionRole section_role(const Elf *elf, const Section *section);

/* Takes the full table of `named`, which is the binary or its debug file, or else its exports. */
bool entries_read(Task *task, Arena *arena, const Elf *binary, const Elf *named,
                  SymbolEntries *entries);
/* Adds the symbols of all of a table's entries. */
bool entries_list(Task *task, const SymbolTable *table, Symbols *symbols);

/* All but the name and the version, which are far away in memory. False, which is no error, if the
 * entry has no address in the program. */
HOT_INLINE bool entry_to_symbol(const SymbolTable *table, ElfSymbol entry, Symbol *symbol)
{
    const SymbolEntries *entries = &table->entries;
    unsigned role = entry.section < entries->section_count ? entries->section_roles[entry.section]
                    : entry.section == SHN_XINDEX          ? SECTION_CODE
                                                           : SECTION_IGNORED;
    if (role == SECTION_IGNORED || entry.type == STT_SECTION || entry.type == STT_TLS)
        return false;
    bool is_function = entry.type == STT_FUNC || entry.type == STT_GNU_IFUNC;
    bool is_shared_object =
        entry.binding == STB_GNU_UNIQUE || (entry.binding == STB_WEAK && entry.type == STT_OBJECT);
    *symbol = (Symbol){
        entry.value,
        entry.size,
        .kind = role == SECTION_CODE && !is_shared_object ? SYMBOL_CODE : SYMBOL_DATA,
        .weak = entry.binding == STB_WEAK && entry.type != STT_GNU_IFUNC,
        .global = entry.binding != STB_LOCAL || entry.type == STT_GNU_IFUNC,
        .indirect = entry.type == STT_GNU_IFUNC,
        .typed = is_function && !entry.size,
    };
    if (table->arch->machine == EM_ARM && symbol->kind == SYMBOL_CODE && is_function)
        symbol->address &= ~(uint64_t)1; /* The low bit says Thumb. */
    if (entry.value - entries->descriptors.address < entries->descriptors.bytes.left) {
        Cursor descriptor =
            cursor_from(entries->descriptors.bytes, entry.value - entries->descriptors.address);
        symbol->address = cursor_u64(&descriptor);
        symbol->kind = SYMBOL_CODE;
    }
    return true;
}

/* Adds an entry's symbol, if it has an address and a name. */
HOT_INLINE bool entry_add(Task *task, const SymbolTable *table, size_t number, Symbols *symbols)
{
    const ElfSymbols *entries = &table->entries.symbols;
    ElfSymbol entry = elf_symbol(entries, number);
    Symbol symbol;
    if (!entry.name_at || !entry_to_symbol(table, entry, &symbol))
        return true;
    symbol.name = elf_symbol_name(entries, entry);
    symbol.version = elf_symbol_version(entries, number);
    return vec_push(task, symbols, symbol);
}
