/* Fuzzes the readers of Go's table and of .gnu_debugdata. */
#include "fuzz.h"

#include "lines/go_lines.h"
#include "symbols/embedded.h"
#include "symbols/source.h"

enum { QUERY_COUNT = 128 };

static bool read_names(Task *task, const Elf *elf)
{
    CLEANUP(symbol_table_release) SymbolTable *table = symbol_table_create(task);
    AUTO_FREE Symbols symbols = {0};
    TRY(table && elf_table_describe(task, table, elf, elf));
    TRY(embedded_symbols_add(task, table, elf, &symbols));
    uint64_t first = symbols.size ? MIN(symbols.items->address, UINT64_MAX - QUERY_COUNT) : 0;
    uint64_t addresses[QUERY_COUNT];
    for (size_t i = 0; i < QUERY_COUNT; i++)
        addresses[i] = first + i;
    TRY(symbol_table_fill(task, table, &symbols));
    check_symbol_table(task, table, addresses, QUERY_COUNT);

    cperf_inline_chain chains[QUERY_COUNT] = {0};
    TRY(go_lines_look_up(task, elf, addresses, QUERY_COUNT, &table->arena, chains));
    for (size_t i = 0; i < QUERY_COUNT; i++) {
        FOR_EACH (frame, chains[i]) {
            touch(frame->function);
            touch(frame->file);
        }
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static cperf_error error;
    Control control;
    Task task = task_begin(&control, NULL, &error);
    CLEANUP(elf_destroy) Elf elf = {0};
    if (elf_parse(&task, &elf, (Cursor){.at = data, .left = size}))
        CHECK(read_names(&task, &elf));
    return 0;
}
