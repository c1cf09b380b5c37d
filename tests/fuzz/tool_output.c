/* Fuzzes the parsers of text. The first byte chooses the parser, and the second an architecture. */
#include "fuzz.h"

#include "lines/addr2line.h"
#include "listing/listing.h"
#include "listing/objdump.h"
#include "symbols/symbol_text.h"

#include <inttypes.h>

/* Listings and source lines are of two functions, which the seeds put at these addresses. */
enum { FIRST_FUNCTION = 0x1000, FUNCTION_SIZE = 0x40, FUNCTIONS = 2, INSTRUCTIONS = 2 };

typedef bool SymbolParser(Task *task, SymbolTable *table, const Arch *arch, Symbols *symbols);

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
    return parse(task, table, arch_of(TARGETS[choice % COUNT_OF(TARGETS)]), &symbols) &&
           symbol_table_fill(task, table, &symbols);
}

/* The POSIX line for a symbol must give its numbers back. */
static bool check_as_posix(Task *task, const Symbol *symbol)
{
    CLEANUP(symbol_table_release) SymbolTable *table = symbol_table_create(task);
    AUTO_FREE Symbols symbols = {0};
    char line[64];
    /* A precision of 0 prints nothing for a size of 0, as nm does. */
    int length =
        snprintf(line, sizeof line, "a b T %" PRIx64 " %.0" PRIx64, symbol->address, symbol->size);
    TRY(table && text_copy(task, &table->listing, line, (size_t)length) &&
        parse_nm(task, &table->listing, table, arch_of((Target){0}), NM_POSIX, &symbols));
    CHECK(symbols.size == 1 && equal(symbols.items->name, "a b"));
    CHECK(symbols.items->address == symbol->address && symbols.items->size == symbol->size);
    return true;
}

static bool parse_bsd_nm(Task *task, SymbolTable *table, const Arch *arch, Symbols *symbols)
{
    TRY(parse_nm(task, &table->listing, table, arch, NM_BSD, symbols));
    FOR_EACH (symbol, *symbols)
        TRY(check_as_posix(task, symbol));
    return true;
}

static bool parse_posix_nm(Task *task, SymbolTable *table, const Arch *arch, Symbols *symbols)
{
    return parse_nm(task, &table->listing, table, arch, NM_POSIX, symbols);
}

static bool parse_segments(Task *task, Text *text)
{
    CLEANUP(elf_destroy) Elf elf = {0};
    return parse_objdump_segments(task, text, &elf);
}

static Function function_at(size_t index)
{
    return (Function){{.address = FIRST_FUNCTION + index * FUNCTION_SIZE, .size = FUNCTION_SIZE},
                      .has_code = true};
}

static bool parse_listing(Task *task, Text *text, size_t only)
{
    Function functions[FUNCTIONS] = {function_at(0), function_at(1)};
    CLEANUP(batch_destroy)
    Batch batch = {(Function *[]){&functions[0], &functions[1]}, .count = FUNCTIONS};
    TRY(objdump_parse(task, &batch, text, only));
    CHECK(batch.drafts.size <= FUNCTIONS);
    FOR_EACH (draft, batch.drafts) {
        uint64_t start = functions[draft - batch.drafts.items].view.address;
        for (size_t i = 0; i < draft->count; i++) {
            const cperf_instruction *instruction = &draft->instructions[i];
            CHECK(instruction->address - start < FUNCTION_SIZE);
            CHECK(i == 0 || instruction[-1].address < instruction->address);
            touch(instruction->text);
        }
        FOR_EACH (label, draft->labels)
            touch(label->after);
    }
    return true;
}

static bool parse_source_lines(Task *task, Text *text)
{
    enum { COUNT = FUNCTIONS * INSTRUCTIONS };
    uint64_t addresses[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        addresses[i] = function_at(i / INSTRUCTIONS).view.address + i % INSTRUCTIONS;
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
        return parse_symbols(task, parser & 8 ? parse_posix_nm : parse_bsd_nm, table, choice);
    case 1:
        return parse_symbols(task, parse_objdump_symbols, table, choice);
    case 2:
        return parse_segments(task, &table->listing);
    case 3:
        return parse_listing(task, &table->listing, 0);
    case 4:
        return parse_listing(task, &table->listing, FUNCTIONS);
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
    check_symbol_table(table);
    return 0;
}
