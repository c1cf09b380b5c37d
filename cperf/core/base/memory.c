#include "base/memory.h"

#include <stdarg.h>
#include <sys/mman.h>

enum { FIRST_BLOCK_SIZE = 1024, LARGEST_BLOCK_SIZE = 256 * 1024 };

struct ArenaBlock {
    struct ArenaBlock *older;
    uint64_t bytes[];
};

static void *or_fail(Task *task, void *pointer)
{
    if (!pointer)
        (void)fail_memory(task);
    return pointer;
}

/* Page faults are a quarter of the cost of a large symbol table, and huge pages have few. The
 * advice covers the block's first and last pages too: else it would split malloc's mapping in
 * three, and realloc would have to copy it. */
static void *advised(void *block, size_t size)
{
    enum { HUGE_PAGE_SIZE = 2 << 20, PAGE_SIZE = 4096 };
    size_t into_page = (uintptr_t)block % PAGE_SIZE;
    if (block && size >= HUGE_PAGE_SIZE)
        madvise((char *)block - into_page, size + into_page, MADV_HUGEPAGE);
    return block;
}

void *allocate(Task *task, size_t count, size_t item_size)
{
    return or_fail(task, advised(calloc(MAX(count, 1), item_size), count * item_size));
}

void *vec_grow(Task *task, void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = MAX(wanted, *capacity * 2 + 8);
    void *moved = or_fail(task, advised(reallocarray(items, grown, item_size), grown * item_size));
    if (!moved)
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

void *arena_allocate(Task *task, Arena *arena, size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2)
        return or_fail(task, NULL);
    size = (size + 7) & ~(size_t)7;
    if (size > arena->left || !arena->next) {
        arena->block_size = MIN(arena->block_size * 2 + FIRST_BLOCK_SIZE, LARGEST_BLOCK_SIZE);
        size_t room = MAX(size, arena->block_size);
        struct ArenaBlock *block = allocate(task, 1, sizeof *block + room);
        if (!block)
            return NULL;
        block->older = arena->blocks;
        arena->blocks = block;
        arena->next = (char *)block->bytes;
        arena->left = room;
    }
    void *result = arena->next;
    arena->next += size;
    arena->left -= size;
    return result;
}

void *arena_copy(Task *task, Arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(task, arena, size + 1, 1);
    if (copy && size)
        memcpy(copy, bytes, size);
    return copy;
}

char *arena_format(Task *task, Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_allocate(task, arena, size, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}
