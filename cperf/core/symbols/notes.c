#include "symbols/notes.h"

#include "base/sort.h"

static Key symbol_key(const Elf *elf, uint64_t address, const char *name)
{
    return key_of(elf_symbol_address(elf, address), hash_bytes(name, strcspn(name, "@")) / 2);
}

void notes_destroy(Notes *notes)
{
    table_destroy(&notes->noted);
    table_destroy(&notes->thread_locals);
}

bool notes_take(Task *task, Notes *notes, const Elf *elf, const Section *symbols)
{
    *notes = (Notes){TABLE_OF(Key), .thread_locals = TABLE_OF(Key)};
    const Section *text = elf->type == ET_REL ? elf_section_named(elf, ".text") : NULL;
    for (size_t i = 0, count = elf_symbol_count(elf, symbols); i < count; i++) {
        ElfSymbol symbol = elf_symbol(elf, symbols, i);
        if (notes->has_functions && symbol.size && symbol.type != STT_TLS && elf->type != ET_REL)
            continue;
        bool is_function = (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC) &&
                           symbol.section != SHN_UNDEF;
        notes->has_functions |= is_function;
        bool is_offset = symbol.type == STT_TLS;
        notes->last_offset = MAX(notes->last_offset, is_offset ? symbol.value : 0);
        if (is_offset || (elf->type == ET_REL ? text && symbol.section == text - elf->sections.items
                                              : is_function && !symbol.size))
            TRY(table_insert(task, is_offset ? &notes->thread_locals : &notes->noted,
                             symbol_key(elf, symbol.value, elf_symbol_name(elf, symbols, symbol))));
    }
    return true;
}

/* Static functions follow the symbol of their source file. Those that the linker made local follow
 * one with no name. */
bool note_statics(Task *task, const Elf *elf, const Section *symbols, SymbolTable *table)
{
    Symbol unit = {.name = ""};
    for (size_t i = 0, count = elf_symbol_count(elf, symbols); i < count; i++) {
        ElfSymbol symbol = elf_symbol(elf, symbols, i);
        if (!symbol.is_local)
            break;
        if (symbol.type == STT_FILE) {
            unit.size++;
            TRY(unit.name = arena_format(task, &table->arena, "%s",
                                         base_name(elf_symbol_name(elf, symbols, symbol))));
        }
        unit.address = elf_symbol_address(elf, symbol.value);
        TRY(symbol.type != STT_FUNC || !*unit.name || vec_push(task, &table->statics, unit));
    }
    return vec_sort(task, &table->statics);
}

/* In the first 64-bit PowerPC ABI, a function's symbol is on a descriptor that points to it. */
static void follow_descriptor(const Elf *elf, const Section *descriptors, Symbol *symbol)
{
    Cursor descriptor = cursor_from(descriptors->contents, symbol->address - descriptors->address);
    uint64_t entry = elf_word(elf, &descriptor);
    if (!descriptor.overrun) {
        symbol->address = entry;
        symbol->kind = SYMBOL_CODE;
    }
}

static bool is_thread_local(const Elf *elf, const Notes *notes, const Symbol *symbol)
{
    return symbol->address <= notes->last_offset &&
           table_find(&notes->thread_locals, symbol_key(elf, symbol->address, symbol->name));
}

void notes_apply(const Notes *notes, const Elf *elf, Symbols *symbols, size_t first)
{
    const Section *descriptors =
        elf->target.machine == EM_PPC64 ? elf_section_named(elf, ".opd") : NULL;
    for (size_t i = first; i < symbols->size; i++) {
        Symbol *symbol = &symbols->items[i];
        while (i < symbols->size && is_thread_local(elf, notes, symbol))
            *symbol = symbols->items[--symbols->size];
        if (descriptors)
            follow_descriptor(elf, descriptors, symbol);
        if ((symbol->size && elf->type != ET_REL) || symbol->kind != SYMBOL_CODE)
            continue;
        bool is_noted = table_find(&notes->noted, symbol_key(elf, symbol->address, symbol->name));
        if (elf->type != ET_REL)
            symbol->typed = is_noted;
        else if (!is_noted)
            symbol->kind = SYMBOL_DATA;
    }
}
