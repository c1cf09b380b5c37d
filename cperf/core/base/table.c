#include "base/table.h"

#include <inttypes.h>

void table_destroy(Table *table)
{
    free(table->entries);
    *table = (Table){.entry_size = table->entry_size};
}

bool table_reserve(Task *task, Table *table, size_t size)
{
    if (size <= table->capacity / 2)
        return true;
    Table grown = *table;
    for (grown.capacity = 64; grown.capacity / 2 < size;)
        grown.capacity *= 2;
    TRY(grown.entries = allocate(task, grown.capacity, grown.entry_size));
    FOR_EACH_ENTRY (Key, entry, table)
        memcpy(table_probe(&grown, *entry), entry, table->entry_size);
    free(table->entries);
    *table = grown;
    return true;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

StringEntry *table_insert_string(Task *task, Table *table, Arena *arena, const char *string)
{
    size_t length = strlen(string);
    uint64_t hash = hash_bytes(string, length);
    for (uint64_t collisions = 0;; collisions++) {
        StringEntry *entry = table_insert(task, table, key_of(hash, collisions));
        if (!entry)
            return NULL;
        if (!entry->string) {
            entry->string = arena_copy(task, arena, string, length);
            return entry->string ? entry : NULL;
        }
        if (strcmp(entry->string, string) == 0)
            return entry;
    }
}

const char *table_unique_name(Task *task, Table *taken, Arena *arena, const char *name,
                              const char *separator)
{
    while (name) {
        StringEntry *entry = table_insert_string(task, taken, arena, name);
        if (!entry)
            break;
        if (++entry->number == 1)
            return entry->string;
        name = arena_format(task, arena, "%s%s%" PRIu64, name, separator, entry->number);
    }
    return NULL;
}
