#include "base/sort.h"

enum { DIGIT_BITS = 9, DIGIT_MASK = (1 << DIGIT_BITS) - 1, FEW_ITEMS = 32 };

/* Sorting these, and moving each item once, is faster than moving items in each pass. */
typedef struct {
    uint32_t key; /* half of the item's */
    uint32_t index;
} Tag;

static void insertion_sort(char *items, size_t count, size_t item_size, uint64_t *spare)
{
    for (size_t i = 1; i < count; i++) {
        memcpy(spare, items + i * item_size, item_size);
        char *place = items + count_up_to(items, i, item_size, *spare) * item_size;
        memmove(place + item_size, place, (size_t)(items + i * item_size - place));
        memcpy(place, spare, item_size);
    }
}

static void sort_by_digit(Tag *to, const Tag *from, size_t count, int shift)
{
    uint32_t starts[DIGIT_MASK + 2] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].key >> shift & DIGIT_MASK) + 1]++;
    for (size_t digit = 1; digit <= DIGIT_MASK; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[from[i].key >> shift & DIGIT_MASK]++] = from[i];
}

/* A radix sort, over only the bits in which keys differ. It uses two lists of tags, one after the
 * other in `tags`, and returns the one that has the result. */
static Tag *sort_tags(Tag *tags, const uint64_t *items, size_t count, size_t words,
                      uint64_t varying)
{
    Tag *from = tags;
    Tag *to = tags + count;
    for (size_t i = 0; i < count; i++)
        from[i].index = (uint32_t)i;
    for (int half = 0; half < 64; half += 32) {
        uint32_t bits = (uint32_t)(varying >> half);
        for (size_t i = 0; bits && i < count; i++)
            from[i].key = (uint32_t)(items[from[i].index * words] >> half);
        while (bits) {
            int shift = __builtin_ctz(bits);
            sort_by_digit(to, from, count, shift);
            bits &= ~((uint32_t)DIGIT_MASK << shift);
            Tag *filled = to;
            to = from;
            from = filled;
        }
    }
    return from;
}

bool sort_by_key(Task *task, void *items, size_t count, size_t item_size)
{
    size_t words = item_size / 8;
    const uint64_t *keys = items;
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= keys[i * words] ^ keys[0];
        sorted &= keys[i * words] >= keys[(i - 1) * words];
    }
    if (sorted)
        return true;
    TRY(count < UINT32_MAX || fail_memory(task));
    AUTO_FREE VEC(uint64_t) room = {0};
    TRY(vec_reserve(task, &room, count * (words + 2 * sizeof(Tag) / 8)));
    uint64_t *spare = room.items;
    if (count <= FEW_ITEMS) {
        insertion_sort(items, count, item_size, spare);
        return true;
    }
    const Tag *order = sort_tags((Tag *)(spare + count * words), keys, count, words, varying);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *item = keys + order[i].index * words;
        __builtin_prefetch(keys + order[MIN(i + 16, count - 1)].index * words);
        for (size_t word = 0; word < words; word++)
            memcpy(&spare[i * words + word], &item[word], sizeof *item);
    }
    memcpy(items, spare, count * item_size);
    return true;
}
