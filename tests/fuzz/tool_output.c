/* Fuzzes the parsers of text. The first byte chooses the parser, and the second an architecture. */
#include "fuzz.h"

#include "lines/addr2line.h"
#include "listing/objdump.h"
#include "symbols/source.h"
#include "symbols/symbol_text.h"

/* Listings and source lines are of two functions, which the seeds put at these addresses. */
enum { FIRST_FUNCTION = 0x1000, FUNCTION_SIZE = 0x40, FUNCTIONS = 2, INSTRUCTIONS = 2 };

typedef bool SymbolParser(Task *task, Text *text, Symbols *symbols);

static bool parse_symbols(Task *task, SymbolParser *parse, SymbolTable *table, uint8_t choice)
{
    static const Target TARGETS[] = {
        {.wide = true, .machine = EM_X86_64},
        {.machine = EM_ARM},
        {.wide = true, .machine = EM_PPC64},
        {.wide = true, .machine = EM_RISCV},
        {.machine = EM_NONE},
    };
    AUTO_FREE Symbols symbols = {0};
    table->is_full = choice < 0x80;
    table->arch = arch_of(TARGETS[choice % COUNT_OF(TARGETS)]);
    return parse(task, &table->listing, &symbols) && symbol_table_fill(task, table, &symbols);
}

static bool parse_segments(Task *task, Text *text)
{
    CLEANUP(elf_destroy) Elf elf = {0};
    return parse_objdump_segments(task, text, &elf);
}

static cperf_function function_at(size_t index)
{
    return (cperf_function){.address = FIRST_FUNCTION + index * FUNCTION_SIZE,
                            .size = FUNCTION_SIZE};
}

static bool parse_listing(Task *task, Text *text, bool is_slice)
{
    cperf_function functions[FUNCTIONS] = {function_at(0), function_at(1)};
    Listing listings[FUNCTIONS] = {{.function = &functions[0]}, {.function = &functions[1]}};
    CLEANUP(batch_destroy) Batch batch = {listings, .size = FUNCTIONS};
    TRY(objdump_parse(task, &batch, text, is_slice ? NULL : listings));
    FOR_EACH (listing, batch) {
        for (size_t i = 0; i < listing->count; i++) {
            const cperf_instruction *instruction = &listing->instructions[i];
            CHECK(instruction->address - listing->function->address < FUNCTION_SIZE);
            CHECK(i == 0 || instruction[-1].address < instruction->address);
            touch(instruction->text);
        }
    }
    FOR_EACH (label, batch.labels)
        touch(label->after);
    return true;
}

static bool parse_source_lines(Task *task, Text *text)
{
    enum { COUNT = FUNCTIONS * INSTRUCTIONS };
    uint64_t addresses[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        addresses[i] = function_at(i / INSTRUCTIONS).address + i % INSTRUCTIONS;
    InlineChain chains[COUNT] = {0};
    CLEANUP(arena_destroy) Arena arena = {0};
    if (!addr2line_parse(task, text, addresses, COUNT, &arena, chains))
        return task->error->kind == CPERF_ERROR_TOOL;
    for (size_t i = 0; i < COUNT; i++) {
        FOR_EACH (frame, chains[i]) {
            touch(frame->function);
            touch(frame->file);
        }
    }
    return true;
}

static bool parse(Task *task, SymbolTable *table, uint8_t parser, uint8_t choice)
{
    switch (parser % 8) {
    case 0:
        return parse_symbols(task, parse_nm, table, choice);
    case 1:
        return parse_symbols(task, parse_objdump_symbols, table, choice);
    case 2:
        return parse_segments(task, &table->listing);
    case 3:
        return parse_listing(task, &table->listing, false);
    case 4:
        return parse_listing(task, &table->listing, true);
    case 5:
        return parse_source_lines(task, &table->listing);
    case 6:
        return parse_kallsyms(task, table);
    default:
        return parse_jit_map(task, table);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static cperf_error error;
    Control control;
    Task task = task_begin(&control, NULL, &error);
    Cursor input = {.at = data, .left = size};
    uint8_t parser = cursor_u8(&input);
    uint8_t choice = cursor_u8(&input);
    CLEANUP(symbol_table_release) SymbolTable *table = symbol_table_create(&task);
    /* It has no room to spare after its NUL, so that the sanitizer sees a step too far. */
    CHECK(table && text_copy(&task, &table->listing, input.at, input.left));
    CHECK(parse(&task, table, parser, choice));
    AUTO_FREE VEC(uint64_t) ends = {0};
    FOR_EACH (function, table->functions)
        CHECK(vec_push(&task, &ends, function->address) &&
              vec_push(&task, &ends, function->address + function->size));
    check_symbol_table(&task, table, ends.items, ends.size);
    return 0;
}
