#include "base/text.h"

int hex_digit(char character)
{
    /* Each value plus one. A table has no branch to mispredict on random digits. */
    static const int8_t values[256] = {
        ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,
        ['6'] = 7,  ['7'] = 8,  ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
        ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
        ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
    };
    return values[(uint8_t)character] - 1;
}

bool parse_hex(char **text, uint64_t *value)
{
    char *start = *text + ((*text)[0] == '0' && (*text)[1] == 'x' ? 2 : 0);
    char *at = start;
    uint64_t result = 0;
    while (*at == '0')
        at++;
    for (int digit; (digit = hex_digit(*at)) >= 0; at++)
        result = result << 4 | (uint64_t)digit;
    if (at == start || at - start > 16)
        return false;
    *text = at;
    *value = result;
    return true;
}

Lines lines_of(Buffer *text)
{
    const char *byte_order_mark = "\xef\xbb\xbf";
    size_t skipped = starts_with(text->items, byte_order_mark) ? strlen(byte_order_mark) : 0;
    return (Lines){text->items + skipped, text->items + text->size};
}

char *next_line(Lines *lines)
{
    char *line = lines->next;
    if (line == lines->end)
        return NULL;
    char *end = memchr(line, '\n', (size_t)(lines->end - line));
    lines->next = end ? end + 1 : lines->end;
    if (!end)
        end = lines->end;
    while (end > line && end[-1] == '\r')
        end--;
    *end = '\0';
    return line;
}
