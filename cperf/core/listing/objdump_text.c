/* Parsing what objdump prints. */
#include "listing/objdump.h"

#include "listing/slice.h"

/* A label follows a space and a whole hex number. Other brackets, as in <UNDEFINED>, don't.
 * llvm-objdump can run the number on from a comment, as in "+ mem0x4010 <table>". */
static bool cut_label(char *text, char *end, Label *label, uint64_t *target)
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
        if (close && is_whole && parse_hex(&number, target)) {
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
    return parse_hex(&number, target) && number == end;
}

/* The listing that a slice's heading starts, or NULL. */
static Listing *listing_after(const Batch *batch, char *heading)
{
    uint64_t number;
    char *digits = heading + strlen(SLICE_SECTION);
    bool is_ours = starts_with(heading, SLICE_SECTION) && parse_hex(&digits, &number);
    return is_ours && number < batch->size ? &batch->items[number] : NULL;
}

static size_t count_lines(const Text *text)
{
    size_t count = 1;
    const char *end = text->items + text->size;
    for (const char *at = text->items; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        count++;
    return count;
}

bool objdump_parse(Task *task, Batch *batch, Text *output, Listing *only)
{
    const char *heading = "Disassembly of section ";
    cperf_instruction *next = arena_reserve(task, &batch->arena, count_lines(output), sizeof *next);
    TRY(next);
    Listing *listing = only;
    const Listing *expected = only ? only : batch->items; /* Listings are taken only in order. */
    Lines lines = lines_of(output);
    for (char *at; (at = next_line(&lines));) {
        if (!only && *at == 'D' && starts_with(at, heading)) {
            listing = listing_after(batch, at + strlen(heading));
            continue;
        }
        uint64_t address;
        at = skip_blanks(at);
        if (!listing || !parse_hex(&at, &address) || *at != ':')
            continue;
        const cperf_function *function = listing->function;
        if (listing == expected && address == function->address) {
            listing->instructions = next;
            expected++;
        } else if (listing + 1 != expected || address <= next[-1].address ||
                   address - function->address >= function->size) {
            continue;
        }
        *next = (cperf_instruction){address, .text = at + 1};
        Label label = {.instruction = next++};
        SymbolQuery target = {0};
        if (cut_label(at + 1, lines.line_end, &label, &target.address))
            TRY(vec_push(task, &batch->labels, label) && vec_push(task, &batch->targets, target));
        listing->count++;
        listing->labels_end = batch->labels.size;
    }
    return true;
}
