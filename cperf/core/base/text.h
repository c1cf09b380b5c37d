/* Small tools for NUL-terminated text, such as what nm and objdump print. */
#pragma once

#include "base/memory.h"

static inline bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && equal(text + length - strlen(suffix), suffix);
}

static inline const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static inline char *skip_blanks(char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* A hex digit's value, or -1. */
static inline int hex_digit(char character)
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

/* Reads a hex number, with or without "0x", and moves *text past it. False if there is none. */
static inline bool parse_hex(char **text, uint64_t *value)
{
    char *start = *text + ((*text)[0] == '0' && (*text)[1] == 'x' ? 2 : 0);
    char *at = start;
    uint64_t result = 0;
    for (int digit; (digit = hex_digit(*at)) >= 0; at++)
        result = result << 4 | (uint64_t)digit;
    if (at == start || at - start > 16)
        return false;
    *text = at;
    *value = result;
    return true;
}

/* A whole file's or tool's text, which its parser may cut up in place. All zeros is none. */
typedef struct {
    char *items; /* with a NUL after them */
    size_t size;
} Text;

#define AUTO_TEXT CLEANUP(text_destroy) Text

void text_destroy(Text *text);
/* These two replace what `text` held. */
bool text_copy(Task *task, Text *text, const void *bytes, size_t size);
/* Reads a file from its start. `likely_size` is for one that tells no size, and may be 0. */
bool text_read(Task *task, Text *text, int fd, size_t likely_size, const char *path);

/* Walks over lines, ending each with a NUL in place. */
typedef struct {
    char *next;
    char *end;      /* points at a NUL */
    char *line_end; /* of the latest line */
} Lines;

Lines lines_of(Text *text);

/* The next line without its LF or CRLF, or NULL after the last. */
static inline char *next_line(Lines *lines)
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
    lines->line_end = end;
    return line;
}
