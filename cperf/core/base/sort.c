#include "base/sort.h"

enum { DIGIT_BITS = 9, DIGIT_MASK = (1 << DIGIT_BITS) - 1, FEW_ITEMS = 32 };

static void copy_words(uint64_t *to, const uint64_t *from, size_t words)
{
    for (size_t i = 0; i < words; i++)
        to[i] = from[i];
}

static void insertion_sort(uint64_t *items, size_t count, size_t words, uint64_t *spare)
{
    for (size_t i = 1; i < count; i++) {
        copy_words(spare, items + i * words, words);
        size_t place = count_up_to(items, i, words * 8, *spare);
        memmove(items + (place + 1) * words, items + place * words, (i - place) * words * 8);
        copy_words(items + place * words, spare, words);
    }
}

static void sort_by_digit(uint64_t *to, const uint64_t *from, size_t count, size_t words, int shift)
{
    size_t starts[DIGIT_MASK + 2] = {0};
    for (size_t i = 0; i < count; i++)
        starts[((from[i * words] >> shift) & DIGIT_MASK) + 1]++;
    for (size_t digit = 1; digit <= DIGIT_MASK; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++, from += words)
        copy_words(to + starts[(*from >> shift) & DIGIT_MASK]++ * words, from, words);
}

bool sort_by_key(Task *task, void *items, size_t count, size_t item_size)
{
    size_t words = item_size / 8;
    uint64_t *from = items;
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= from[i * words] ^ from[0];
        sorted &= from[i * words] >= from[(i - 1) * words];
    }
    if (sorted)
        return true;

    AUTO_FREE uint64_t *spare = allocate(task, count, item_size);
    TRY(spare);
    if (count <= FEW_ITEMS) {
        insertion_sort(items, count, words, spare);
        return true;
    }
    /* A radix sort, over only the bits in which keys differ. */
    uint64_t *to = spare;
    while (varying) {
        int shift = __builtin_ctzll(varying);
        sort_by_digit(to, from, count, words, shift);
        varying &= ~((uint64_t)DIGIT_MASK << shift);
        uint64_t *filled = to;
        to = from;
        from = filled;
    }
    if (from != items)
        memcpy(items, from, count * item_size);
    return true;
}
