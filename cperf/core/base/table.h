/* The hash table: open addressing over entries of one size, each starting with its Key. */
#pragma once

#include "base/memory.h"

/* `tag` is stored plus one, so that a zeroed slot is empty: it must not be UINT64_MAX. */
typedef struct {
    uint64_t value;
    uint64_t tag_plus_one;
} Key;

typedef struct {
    char *entries;
    size_t entry_size;
    size_t size;
    size_t capacity; /* zero or a power of two */
} Table;

#define TABLE_OF(Entry) ((Table){.entry_size = sizeof(Entry)})

/* The entry of a table from keys to numbers. */
typedef struct {
    Key key;
    uint64_t number;
} NumberEntry;

void table_destroy(Table *table);
/* Makes room for at least this many entries. */
bool table_reserve(Task *task, Table *table, size_t size);

static inline Key key_of(uint64_t value, uint64_t tag)
{
    return (Key){value, tag + 1};
}

static inline uint64_t key_tag(Key key)
{
    return key.tag_plus_one - 1;
}

static inline size_t key_hash(Key key)
{
    uint64_t mixed = (key.value + key.tag_plus_one * 0xc2b2ae3d27d4eb4fU) * 0x9e3779b97f4a7c15U;
    return (size_t)(((mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93U) >> 32);
}

/* The entry that follows another or, for NULL, the first. NULL after the last. */
static inline void *table_after(const Table *table, const void *entry)
{
    size_t at = entry ? (size_t)((const char *)entry - table->entries) + table->entry_size : 0;
    for (; at < table->capacity * table->entry_size; at += table->entry_size)
        if (((const Key *)(table->entries + at))->tag_plus_one)
            return table->entries + at;
    return NULL;
}

/* Points `entry` at each entry, in the order of their hashes. The loop must add none. */
#define FOR_EACH_ENTRY(Entry, entry, table)                                                        \
    for (__typeof__(Entry) *(entry) = table_after(table, NULL); (entry);                           \
         (entry) = table_after(table, entry))

/* The key's entry, or the empty slot where it would go. */
static inline Key *table_probe(const Table *table, Key key)
{
    for (size_t position = key_hash(key);; position++) {
        Key *slot =
            (Key *)(table->entries + (position & (table->capacity - 1)) * table->entry_size);
        if ((slot->value == key.value && slot->tag_plus_one == key.tag_plus_one) ||
            !slot->tag_plus_one)
            return slot;
    }
}

/* Starts to fetch the memory that the key will need. */
static inline void table_prefetch(const Table *table, Key key)
{
    if (table->capacity)
        __builtin_prefetch(table->entries +
                           (key_hash(key) & (table->capacity - 1)) * table->entry_size);
}

/* NULL, which is no error, if the key is absent. */
static inline void *table_find(const Table *table, Key key)
{
    Key *slot = table->capacity ? table_probe(table, key) : NULL;
    return slot && slot->tag_plus_one ? slot : NULL;
}

/* The key's entry, zeroed if it is new. Entries move at the next insertion. */
static inline void *table_insert(Task *task, Table *table, Key key)
{
    if (table->size >= table->capacity / 2 && !table_reserve(task, table, table->size + 1))
        return NULL;
    Key *slot = table_probe(table, key);
    if (!slot->tag_plus_one) {
        *slot = key;
        table->size++;
    }
    return slot;
}

/* The entry of a table from strings to numbers. */
typedef struct {
    Key key;
    const char *string;
    uint64_t number;
} StringEntry;

uint64_t hash_bytes(const void *bytes, size_t size);
/* As table_insert. A new entry's string is copied into `arena`. */
StringEntry *table_insert_string(Task *task, Table *table, Arena *arena, const char *string);
/* Returns `name` the first time that `taken` sees it, then name + separator + 2, and so on. */
const char *table_unique_name(Task *task, Table *taken, Arena *arena, const char *name,
                              const char *separator);
