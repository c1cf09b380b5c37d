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
int hex_digit(char character);

/* Reads a hex number, with or without "0x", and moves *text past it. False if there is none. */
bool parse_hex(char **text, uint64_t *value);

/* Walks over lines, ending each with a NUL in place. */
typedef struct {
    char *next;
    char *end; /* points at a NUL */
} Lines;

/* `text` has a NUL after its contents, as read_whole leaves it. */
Lines lines_of(Buffer *text);
/* The next line without its LF or CRLF, or NULL after the last. */
char *next_line(Lines *lines);
