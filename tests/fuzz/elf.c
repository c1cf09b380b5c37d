/* Fuzzes the reader of ELF headers, symbols, .eh_frame and the PLT, and the forecast. */
#include "fuzz.h"

#include "base/sort.h"
#include "elf/eh_frame.h"
#include "elf/plt.h"
#include "symbols/forecast.h"

/* The file's own symbols stand in for those that nm would print. */
static bool add_symbols(Task *task, const Elf *elf, uint32_t type, Symbols *symbols)
{
    const Section *list = elf_section_of_type(elf, type);
    for (size_t i = 0, count = elf_symbol_count(elf, list); i < count; i++) {
        ElfSymbol symbol = elf_symbol(elf, list, i);
        TRY(vec_push(task, symbols,
                     (Symbol){elf_symbol_address(elf, symbol.value), symbol.size,
                              elf_symbol_name(elf, list, symbol), .typed = symbol.type == STT_FUNC,
                              .kind = symbol.type == STT_OBJECT ? SYMBOL_DATA : SYMBOL_CODE}));
    }
    return true;
}

static bool check_frame_index(Task *task, const Elf *elf)
{
    CLEANUP(frame_index_destroy) FrameIndex index = {0};
    TRY(frame_index_open(task, &index, elf));
    for (size_t number = 0; number < index.count; number++) {
        Extent frame = frame_index_at(&index, number);
        size_t passed = frame_index_count_up_to(&index, frame.start);
        CHECK(frame.start <= frame.end && passed <= index.count);
        CHECK(!passed || frame_index_at(&index, passed - 1).start <= frame.start);
        CHECK(passed == index.count || frame_index_at(&index, passed).start > frame.start);
    }
    return true;
}

/* The most counters in a row that one function has. */
static size_t longest_run(const Elf *elf, const SymbolTable *table, const Counters *counters)
{
    size_t longest = 0;
    size_t length = 0;
    const Symbol *last = NULL;
    FOR_EACH (counter, *counters) {
        uint64_t address;
        const Symbol *function = elf_code_address(elf, counter->key.value, &address)
                                     ? symbol_table_function(table, address)
                                     : NULL;
        length = !function ? 0 : function == last ? length + 1 : 1;
        longest = MAX(longest, length);
        last = function;
    }
    return longest;
}

/* Samples the start of .text evenly. Whatever it takes to be hot, no hot function is ruled out. */
static bool check_forecast(Task *task, const Elf *elf, const SymbolTable *table)
{
    enum { STEP = 2, SAMPLED_BYTES = 512 };
    const Section *text = elf_section_named(elf, ".text");
    AUTO_FREE Counters counters = {0};
    for (size_t at = 0; text && at < MIN(text->contents.left, SAMPLED_BYTES); at += STEP)
        TRY(vec_push(task, &counters, (Counter){counter_key(text->offset + at, 0, 0), 1, 1}));
    size_t longest = longest_run(elf, table, &counters);
    const size_t limits[] = {1, MAX(longest, 2) - 1, longest + 1};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        cperf_count total = {.period = (uint64_t)((double)limits[i] / CPERF_HOT_SHARE) + 1};
        CLEANUP(forecast_destroy) Forecast forecast = {0};
        TRY(forecast_make(task, &forecast, elf, (CounterRange){counters.items, counters.size},
                          (cperf_counts){&total, 1}));
        CHECK(!forecast_rules_out(&forecast, elf) || longest <= limits[i]);
        FOR_EACH (likely, forecast.likely)
            CHECK(
                !memcmp(likely->code.at, elf_bytes_at(elf, likely->address).at, likely->code.left));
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
    return check_forecast(task, elf, table);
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
    CHECK(check_frame_index(&task, &elf) && read_names(&task, &elf));
    return 0;
}
