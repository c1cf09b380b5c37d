/* Memory: scope guards, the growable array, and arenas for what lives as long as its owner. */
#pragma once

#include "base/task.h"

#include <stdlib.h>
#include <string.h>

#define CLEANUP(function) __attribute__((cleanup(function)))

/* Frees a pointer, or the items of a VEC, at the end of its scope. */
#define AUTO_FREE CLEANUP(free_first_member)

static inline void free_first_member(void *owner)
{
    void *pointer;
    memcpy((void *)&pointer, owner, sizeof pointer);
    free(pointer);
}

/* Zeroed memory for `count` items, which may be none. */
void *allocate(Task *task, size_t count, size_t item_size);

/* madvise, for all pages that some bytes touch. */
void advise(const void *bytes, size_t size, int advice);

/* A growable array. All zeros is an empty one. */
#define VEC(Type) CPERF_TABLE(Type)

/* Returns the items where they now are: where they were, with the same capacity, if it fails. */
void *vec_grow(Task *task, void *items, size_t *capacity, size_t wanted, size_t item_size);

#define vec_reserve(task, vec, wanted)                                                             \
    ((vec)->capacity >= (wanted) ||                                                                \
     ((vec)->items = (__typeof__((vec)->items))vec_grow(                                           \
          task, (void *)(vec)->items, &(vec)->capacity, wanted, sizeof(*(vec)->items)),            \
      (vec)->capacity >= (wanted)))

/* The last item, or NULL if there is none. */
#define vec_last(vec) ((vec)->items && (vec)->size ? &(vec)->items[(vec)->size - 1] : NULL)

#define vec_push(task, vec, ...)                                                                   \
    (vec_reserve(task, vec, (vec)->size + 1) &&                                                    \
     ((vec)->items[(vec)->size] = (__VA_ARGS__), (vec)->size++, true))

/* Points `item` at each item of anything with `items` and `size`. */
#define FOR_EACH(item, vec)                                                                        \
    for (__typeof__ (&*(vec).items)(item) = (vec).items;                                           \
         (item) && (item) < (vec).items + (vec).size; (item)++)

typedef VEC(char) Buffer;
typedef VEC(const char *) Strings;

bool buffer_append(Task *task, Buffer *buffer, const void *bytes, size_t size);

/* Many allocations that are freed together. All zeros is an empty one. */
typedef struct {
    struct ArenaBlock *blocks;
    char *next;
    size_t left;
    size_t block_size;
} Arena;

void arena_destroy(Arena *arena);
/* Takes over all that another arena holds, and leaves that one empty. */
void arena_absorb(Arena *arena, Arena *other);
/* Aligned for integers and pointers, and not cleared. */
void *arena_reserve(Task *task, Arena *arena, size_t count, size_t item_size);
/* The same, zeroed. */
void *arena_allocate(Task *task, Arena *arena, size_t count, size_t item_size);
/* Copies bytes, and puts a NUL after them. */
void *arena_copy(Task *task, Arena *arena, const void *bytes, size_t size);
char *arena_string(Task *task, Arena *arena, const char *string);
char *arena_format(Task *task, Arena *arena, const char *format, ...) PRINTF_LIKE(3);
