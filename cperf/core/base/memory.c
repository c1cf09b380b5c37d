#include "base/memory.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_BLOCK_SIZE = 1024 };

struct ArenaBlock {
    struct ArenaBlock *older;
    uint64_t bytes[];
};

void advise(const void *bytes, size_t size, int advice)
{
    size_t into_page = (uintptr_t)bytes % (size_t)sysconf(_SC_PAGESIZE);
    madvise((void *)((const char *)bytes - into_page), size + into_page, advice);
}

static void *or_fail(Task *task, void *pointer)
{
    if (!pointer)
        (void)fail_memory(task);
    return pointer;
}

/* A small page's fault costs as much as a sixtieth of a huge page's, and such faults are a sixth of
 * the time on a large recording. So a block of medium size gets whole huge pages. Larger ones have
 * enough of them anyway, and are left to calloc and realloc, which neither clear nor copy them. */
enum { HUGE_PAGE_SIZE = 2 << 20, SMALLEST_MEDIUM = 1 << 20, LARGEST_MEDIUM = 8 << 20 };

static bool is_medium(size_t count, size_t item_size)
{
    return count >= SMALLEST_MEDIUM / item_size && count <= LARGEST_MEDIUM / item_size;
}

/* The advice covers the block's first and last pages too: else it would split malloc's mapping in
 * three, and realloc would have to copy it. */
static void *advised(void *block, size_t size)
{
    if (block && size >= HUGE_PAGE_SIZE)
        advise(block, size, MADV_HUGEPAGE);
    return block;
}

static size_t whole_huge_pages(size_t size)
{
    return (size + HUGE_PAGE_SIZE - 1) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE;
}

static void *medium_block(size_t size)
{
    size = whole_huge_pages(size);
    return advised(aligned_alloc(HUGE_PAGE_SIZE, size), size);
}

void *allocate(Task *task, size_t count, size_t item_size)
{
    size_t size = count * item_size;
    if (!is_medium(count, item_size))
        return or_fail(task, advised(calloc(MAX(count, 1), item_size), size));
    void *block = or_fail(task, medium_block(size));
    return block ? memset(block, 0, size) : NULL;
}

void *vec_grow(Task *task, void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = MAX(wanted, *capacity * 2 + 8);
    size_t size = grown * item_size;
    bool is_new = *capacity == 0 && is_medium(grown, item_size);
    void *moved =
        is_new ? medium_block(size) : advised(reallocarray(items, grown, item_size), size);
    if (!or_fail(task, moved))
        return items;
    *capacity = grown;
    return moved;
}

bool buffer_append(Task *task, Buffer *buffer, const void *bytes, size_t size)
{
    if (size == 0)
        return true;
    TRY(vec_reserve(task, buffer, buffer->size + size));
    memcpy(buffer->items + buffer->size, bytes, size);
    buffer->size += size;
    return true;
}

void arena_destroy(Arena *arena)
{
    while (arena->blocks) {
        struct ArenaBlock *block = arena->blocks;
        arena->blocks = block->older;
        free(block);
    }
    *arena = (Arena){0};
}

void arena_absorb(Arena *arena, Arena *other)
{
    struct ArenaBlock **oldest = &other->blocks;
    while (*oldest)
        oldest = &(*oldest)->older;
    *oldest = arena->blocks;
    arena->blocks = other->blocks;
    *other = (Arena){0};
}

void *arena_reserve(Task *task, Arena *arena, size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2)
        return or_fail(task, NULL);
    size = (size + 7) & ~(size_t)7;
    if (size > arena->left || !arena->next) {
        size_t whole =
            MAX(size + sizeof(struct ArenaBlock), arena->block_size * 2 + FIRST_BLOCK_SIZE);
        bool is_huge = is_medium(whole, 1);
        whole = is_huge ? whole_huge_pages(whole) : whole;
        struct ArenaBlock *block = is_huge ? medium_block(whole) : advised(malloc(whole), whole);
        if (!block)
            return or_fail(task, NULL);
        arena->block_size = MIN(whole, SMALLEST_MEDIUM);
        block->older = arena->blocks;
        arena->blocks = block;
        arena->next = (char *)block->bytes;
        arena->left = whole - sizeof *block;
    }
    void *result = arena->next;
    arena->next += size;
    arena->left -= size;
    return result;
}

void *arena_allocate(Task *task, Arena *arena, size_t count, size_t item_size)
{
    void *items = arena_reserve(task, arena, count, item_size);
    return items ? memset(items, 0, count * item_size) : NULL;
}

void *arena_copy(Task *task, Arena *arena, const void *bytes, size_t size)
{
    char *copy = arena_reserve(task, arena, size + 1, 1);
    if (copy && size)
        memcpy(copy, bytes, size);
    if (copy)
        copy[size] = '\0';
    return copy;
}

char *arena_string(Task *task, Arena *arena, const char *string)
{
    return arena_copy(task, arena, string, strlen(string));
}

char *arena_format(Task *task, Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_reserve(task, arena, size, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}
