/* The bounds-checked reader of every byte that comes from outside.
 *
 * Reading past the end gives zeros and sets `overrun`, which stays set: read a whole structure,
 * then check once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

typedef struct {
    const uint8_t *at;
    size_t left;
    bool big_endian;
    bool overrun;
} Cursor;

/* Unchecked loads, for callers that have checked a whole record's length. */
#define DEFINE_LOAD(bits)                                                                          \
    static inline uint##bits##_t load_u##bits(const uint8_t *at, bool big_endian)                  \
    {                                                                                              \
        uint##bits##_t value;                                                                      \
        memcpy(&value, at, sizeof value);                                                          \
        return big_endian == HOST_IS_BIG_ENDIAN ? value : __builtin_bswap##bits(value);            \
    }
DEFINE_LOAD(16)
DEFINE_LOAD(32)
DEFINE_LOAD(64)

/* `value` has no bits set above the lowest `bits`. */
static inline uint64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = (uint64_t)1 << (bits - 1);
    return (value ^ sign) - sign;
}

/* Moves past `size` bytes, and returns a cursor over just them. */
static inline Cursor cursor_take(Cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        cursor->overrun = true;
        cursor->left = 0;
        return *cursor;
    }
    Cursor taken = *cursor;
    taken.left = (size_t)size;
    if (size)
        cursor->at += size;
    cursor->left -= (size_t)size;
    return taken;
}

static inline Cursor cursor_from(Cursor cursor, uint64_t offset)
{
    cursor_take(&cursor, offset);
    return cursor;
}

static inline Cursor cursor_range(Cursor cursor, uint64_t offset, uint64_t size)
{
    cursor_take(&cursor, offset);
    return cursor_take(&cursor, size);
}

static inline uint8_t cursor_u8(Cursor *cursor)
{
    Cursor field = cursor_take(cursor, 1);
    return field.left ? *field.at : 0;
}

#define DEFINE_READ(bits)                                                                          \
    static inline uint##bits##_t cursor_u##bits(Cursor *cursor)                                    \
    {                                                                                              \
        Cursor field = cursor_take(cursor, (bits) / 8);                                            \
        return field.left ? load_u##bits(field.at, field.big_endian) : 0;                          \
    }
DEFINE_READ(16)
DEFINE_READ(32)
DEFINE_READ(64)

/* Moves past a string and its NUL. Without a NUL, it overruns and gives "". */
static inline const char *cursor_string(Cursor *cursor)
{
    const uint8_t *end = cursor->left ? memchr(cursor->at, 0, cursor->left) : NULL;
    Cursor text = cursor_take(cursor, end ? (uint64_t)(end - cursor->at) + 1 : UINT64_MAX);
    return text.left ? (const char *)text.at : "";
}

/* Whether `magic`, which holds no NUL, comes next. */
static inline bool cursor_starts_with(Cursor cursor, const char *magic)
{
    return cursor.left >= strlen(magic) && memcmp(cursor.at, magic, strlen(magic)) == 0;
}
