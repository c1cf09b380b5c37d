/* Parsing what objdump prints. */
#include "listing/objdump.h"

#include "listing/slice.h"

/* A label follows a space and a whole hex number. Other brackets, as in <UNDEFINED>, don't.
 * llvm-objdump can run the number on from a comment, as in "+ mem0x4010 <table>". */
static bool cut_label(char *text, char *end, Label *label)
{
    for (char *open = text; (open = memchr(open, '<', (size_t)(end - open))); open++) {
        if (open - text < 3 || open[-1] != ' ')
            continue;
        char *number = open - 1;
        while (number > text && hex_digit(number[-1]) >= 0)
            number--;
        bool is_whole = (number > text && strchr(" \t,(", number[-1])) ||
                        (number - text >= 2 && starts_with(number - 2, "0x"));
        const char *close = memrchr(open, '>', (size_t)(end - open));
        if (close && is_whole && parse_hex(&number, &label->target)) {
            *number = '\0';
            /* Padding up to a comment's column depends on the label that is being replaced. */
            while (close[1] == ' ' && close[2] == ' ')
                close++;
            label->after = close + 1;
            return true;
        }
    }
    /* Where a stripped file has no symbol for an address in a comment, it comes without a label. */
    char *comment = memrchr(text, '#', (size_t)(end - text));
    if (!comment || comment == text || !starts_with(comment - 1, " # 0x"))
        return false;
    char *number = comment + strlen("# ");
    label->after = end;
    return parse_hex(&number, &label->target) && number == end;
}

/* The function that a slice's heading starts, or `none`. */
static uint64_t function_after(char *heading, uint64_t none)
{
    uint64_t number = none;
    if (starts_with(heading, SLICE_SECTION)) {
        heading += strlen(SLICE_SECTION);
        parse_hex(&heading, &number);
    }
    return number;
}

static size_t count_lines(const Text *text)
{
    size_t count = 1;
    const char *end = text->items + text->size;
    for (const char *at = text->items; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        count++;
    return count;
}

bool objdump_parse(Task *task, Batch *batch, Text *output, size_t only)
{
    const char *heading = "Disassembly of section ";
    bool is_slice = only >= batch->count;
    uint64_t current = only;
    size_t most = count_lines(output);
    cperf_instruction *next =
        arena_reserve(task, &batch->instructions, most, sizeof *next + sizeof(Label));
    TRY(next);
    Label *label = (Label *)(next + most);
    Draft *draft = NULL;
    Lines lines = lines_of(output);
    for (char *at; (at = next_line(&lines));) {
        if (is_slice && *at == 'D' && starts_with(at, heading)) {
            current = function_after(at + strlen(heading), batch->count);
            draft = NULL;
            continue;
        }
        uint64_t address;
        at = skip_blanks(at);
        if (current >= batch->count || !parse_hex(&at, &address) || *at != ':')
            continue;
        const cperf_function *function = &batch->functions[current]->view;
        if (current == batch->drafts.size && address == function->address) {
            TRY(vec_push(task, &batch->drafts, (Draft){next, .labels.items = label}));
            draft = &batch->drafts.items[current];
        } else if (!draft || address <= next[-1].address ||
                   address - function->address >= function->size) {
            continue;
        }
        *next = (cperf_instruction){address, .text = at + 1};
        if (cut_label(at + 1, lines.line_end, label)) {
            label++->instruction = next;
            draft->labels.size++;
        }
        next++;
        draft->count++;
    }
    return true;
}
