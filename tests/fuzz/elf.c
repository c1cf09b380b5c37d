/* Fuzzes the reader of ELF headers, symbols, .eh_frame and the PLT. */
#include "fuzz.h"

#include "symbols/address_index.h"
#include "symbols/source.h"
#include "symbols/units.h"

/* Looks up both ends of each symbol. */
static bool read_names(Task *task, const Elf *elf)
{
    CLEANUP(symbol_table_release) SymbolTable *table = symbol_table_create(task);
    TRY(table && elf_table_describe(task, table, elf, elf) && address_index_build(task, table));
    const ElfSymbols *entries = &table->entries.symbols;
    AUTO_FREE VEC(uint64_t) ends = {0};
    cperf_function last = {.name = ""};
    for (size_t i = 0; i < entries->count; i++) {
        ElfSymbol entry = elf_symbol(entries, i);
        TRY(vec_push(task, &ends, entry.value) && vec_push(task, &ends, entry.value + entry.size));
        Extent frame = eh_frame_around(&table->frames, entry.value);
        CHECK(frame.start == frame.end || extent_holds(frame, entry.value));
        if (entry.type == STT_FUNC)
            last = (cperf_function){elf_symbol_name(entries, entry), .address = entry.value};
    }
    check_symbol_table(task, table, ends.items, ends.size);
    return units_find(task, table, (cperf_function *[]){&last}, 1, &table->arena);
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
