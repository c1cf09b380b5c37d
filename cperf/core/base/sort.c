#include "base/sort.h"

enum { DIGIT_BITS = 9, DIGIT_MASK = (1 << DIGIT_BITS) - 1, FEW_ITEMS = 32 };

/* Sorting these, and moving each item once, is faster than moving items in each pass. */
typedef struct {
    uint32_t key; /* half of the item's */
    uint32_t index;
} Tag;

static void insertion_sort(char *items, size_t count, size_t item_size, char *spare)
{
    for (size_t i = 1; i < count; i++) {
        memcpy(spare, items + i * item_size, item_size);
        char *place = items + count_up_to(items, i, item_size, key_at(spare, 0, 0)) * item_size;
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
static Tag *sort_tags(Tag *tags, const char *items, size_t count, size_t item_size,
                      uint64_t varying)
{
    Tag *from = tags;
    Tag *to = tags + count;
    for (size_t i = 0; i < count; i++)
        from[i].index = (uint32_t)i;
    for (int half = 0; half < 64; half += 32) {
        uint32_t bits = (uint32_t)(varying >> half);
        for (size_t i = 0; bits && i < count; i++)
            from[i].key = (uint32_t)(key_at(items, from[i].index, item_size) >> half);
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
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= key_at(items, i, item_size) ^ key_at(items, 0, item_size);
        sorted &= key_at(items, i, item_size) >= key_at(items, i - 1, item_size);
    }
    if (sorted)
        return true;
    if (count >= UINT32_MAX || count >= SIZE_MAX / (item_size + 2 * sizeof(Tag)))
        return fail_memory(task);
    AUTO_FREE Buffer room = {0};
    TRY(vec_reserve(task, &room, count * (item_size + 2 * sizeof(Tag))) && room.items);
    char *spare = room.items + count * 2 * sizeof(Tag);
    if (count <= FEW_ITEMS) {
        insertion_sort(items, count, item_size, spare);
        return true;
    }
    const Tag *order = sort_tags((Tag *)room.items, items, count, item_size, varying);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch((char *)items + order[MIN(i + 16, count - 1)].index * item_size);
        memcpy(spare + i * item_size, (char *)items + order[i].index * item_size, item_size);
    }
    memcpy(items, spare, count * item_size);
    return true;
}
