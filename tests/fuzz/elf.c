/* Fuzzes the reader of ELF headers, symbols, .eh_frame and the PLT. */
#include "fuzz.h"

#include "base/sort.h"
#include "symbols/eh_frame.h"
#include "symbols/plt.h"

/* The file's own symbols stand in for those that nm would print. */
static bool add_symbols(Task *task, const Elf *elf, uint32_t type, Symbols *symbols)
{
    const Section *list = elf_section_of_type(elf, type);
    for (size_t i = 0, count = elf_symbol_count(elf, list); i < count; i++) {
        ElfSymbol symbol = elf_symbol(elf, list, i);
        TRY(vec_push(task, symbols,
                     (Symbol){symbol.value, symbol.size, elf_symbol_name(elf, list, symbol),
                              .kind = symbol.type == STT_OBJECT ? SYMBOL_DATA : SYMBOL_CODE}));
    }
    return true;
}

static bool read_names(Task *task, const Elf *elf)
{
    CLEANUP(symbol_table_release) SymbolTable *table = symbol_table_create(task);
    AUTO_FREE Symbols symbols = {0};
    AUTO_FREE IndirectStubs indirect = {0};
    TRY(table);
    FOR_EACH (section, elf->sections)
        TRY(!(section->flags & SHF_ALLOC) || !section->size ||
            vec_push(task, &table->sections,
                     (Symbol){section->address, section->size, section->name,
                              .kind = section_is_code(section) ? SYMBOL_CODE : SYMBOL_DATA}));
    table->is_full = elf_section_of_type(elf, SHT_SYMTAB);
    TRY(vec_sort(task, &table->sections) && eh_frame_read(task, elf, &table->frames) &&
        symbol_table_sort_frames(task, table) && plt_read(task, elf, table, &symbols, &indirect) &&
        add_symbols(task, elf, table->is_full ? SHT_SYMTAB : SHT_DYNSYM, &symbols) &&
        symbol_table_fill(task, table, &symbols));
    plt_name_indirect(table, &indirect);
    check_symbol_table(table);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static cperf_error error;
    Control control;
    Task task = task_begin(&control, NULL, &error);
    CLEANUP(elf_destroy) Elf elf = {0};
    if (!elf_parse(&task, &elf, (Cursor){.at = data, .left = size})) {
        CHECK(error.kind == CPERF_ERROR_FORMAT);
        return 0;
    }
    elf_has_code(&elf);
    for (uint64_t offset = 0, address; offset < size; offset += 1 + size / 8) {
        Cursor code =
            elf_code_address(&elf, offset, &address) ? elf_bytes_at(&elf, address) : (Cursor){0};
        CHECK(!code.left || (code.at >= data && code.left <= size - (size_t)(code.at - data)));
    }
    CHECK(read_names(&task, &elf));
    return 0;
}
