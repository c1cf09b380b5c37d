/* Symbols, and the entries of an ELF file's symbol table. */
#pragma once

#include "base/sort.h"
#include "elf/elf.h"

typedef enum {
    SYMBOL_CODE,
    SYMBOL_STUB,  /* of the PLT: shown as name@plt */
    SYMBOL_FRAME, /* known only from .eh_frame: shown as sub_<address> */
    SYMBOL_DATA,
} SymbolKind;

/* All zeros is none. */
typedef struct {
    uint64_t address;
    uint64_t size;
    const char *name; /* still mangled */
    uint32_t outer;   /* of a function: the index, plus one, of one that it starts inside */
    uint8_t kind;
    /* These choose between aliases. */
    int8_t version; /* 1 for the default version, -1 for another, 0 for none */
    bool weak;
    bool global : 1;
    bool indirect : 1; /* an ifunc, whose address is that of its resolver */
    bool typed : 1;    /* It has no size, but is declared to be a function. */
} Symbol;

typedef VEC(Symbol) Symbols;

/* The last of some sorted symbols that starts at or before an address, or NULL. */
static inline const Symbol *symbol_before(const Symbols *symbols, uint64_t address)
{
    size_t count = vec_count_up_to(symbols, address);
    return count ? &symbols->items[count - 1] : NULL;
}

static inline bool symbol_covers(const Symbol *symbol, uint64_t address)
{
    return symbol && address - symbol->address < symbol->size;
}

/* One symbol table. It points into the file. All zeros is an empty one. */
typedef struct {
    bool wide;
    size_t count;
    Cursor entries;
    Cursor names;
    Cursor versions; /* only the dynamic table has these */
} ElfSymbols;

typedef struct {
    uint64_t value;
    uint64_t size;
    uint32_t name_at;
    uint16_t section;
    uint8_t type;
    uint8_t binding;
} ElfSymbol;

/* The table of type SHT_SYMTAB or SHT_DYNSYM. */
static inline ElfSymbols elf_symbols(const Elf *elf, uint32_t type)
{
    const Section *table = elf_section_of_type(elf, type);
    const Section *versions = type == SHT_DYNSYM ? elf_section_of_type(elf, SHT_GNU_versym) : NULL;
    if (!table)
        return (ElfSymbols){0};
    bool wide = elf->target.wide;
    return (ElfSymbols){wide, table->contents.left / (wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)),
                        table->contents, elf->sections.items[table->link].contents,
                        versions ? versions->contents : (Cursor){0}};
}

/* The full table or, in a stripped file, the exports. */
static inline ElfSymbols elf_fullest_symbols(const Elf *elf)
{
    return elf_symbols(elf, elf_section_of_type(elf, SHT_SYMTAB) ? SHT_SYMTAB : SHT_DYNSYM);
}

/* An index past the end gives an undefined symbol. */
HOT_INLINE ElfSymbol elf_symbol(const ElfSymbols *symbols, uint64_t index)
{
    if (index >= symbols->count)
        return (ElfSymbol){0};
    bool wide = symbols->wide;
    bool big = symbols->entries.big_endian;
    const uint8_t *at =
        symbols->entries.at + index * (wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
    const uint8_t *info = at + (wide ? offsetof(Elf64_Sym, st_info) : offsetof(Elf32_Sym, st_info));
    return (ElfSymbol){
        .value = wide ? load_u64(at + 8, big) : load_u32(at + 4, big),
        .size = wide ? load_u64(at + 16, big) : load_u32(at + 8, big),
        .name_at = load_u32(at, big),
        .section = load_u16(info + 2, big),
        .type = ELF64_ST_TYPE(*info),
        .binding = ELF64_ST_BIND(*info),
    };
}

/* It doesn't look at the name, which would be a cache miss. */
static inline const char *elf_symbol_name(const ElfSymbols *symbols, ElfSymbol symbol)
{
    Cursor names = symbols->names;
    bool is_ended = symbol.name_at < names.left && names.at[names.left - 1] == '\0';
    return is_ended ? (const char *)names.at + symbol.name_at : "";
}

/* As Symbol's `version`. */
static inline int8_t elf_symbol_version(const ElfSymbols *symbols, uint64_t index)
{
    enum { NOT_THE_DEFAULT = 0x8000 };
    Cursor field = cursor_from(symbols->versions, 2 * index);
    uint16_t version = cursor_u16(&field);
    return (int8_t)(version & NOT_THE_DEFAULT ? -1 : version > VER_NDX_GLOBAL);
}
