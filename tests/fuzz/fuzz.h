/* What the fuzz targets share. None of them opens a path that its input names, or runs a tool. */
#pragma once

#include "symbols/symbol_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition);                \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* Reads a string to its end, so that the sanitizer sees one that has none. */
static inline void touch(const char *text)
{
    volatile size_t length = text ? strlen(text) : 0;
    (void)length;
}

/* Looks up some addresses. A function that is found must cover its address. */
static inline void check_symbol_table(Task *task, const SymbolTable *table,
                                      const uint64_t *addresses, size_t count)
{
    CLEANUP(arena_destroy) Arena arena = {0};
    AUTO_FREE SymbolQuery *queries = allocate(task, count, sizeof *queries);
    CHECK(queries);
    for (QueryKind kind = FIND_FUNCTION; kind <= FIND_LABEL; kind++) {
        for (size_t i = 0; i < count; i++)
            queries[i].address = addresses[i];
        CHECK(symbol_table_find(task, table, kind, queries, count, &arena));
        for (const SymbolQuery *query = queries; query < queries + count; query++) {
            touch(query->symbol.name);
            CHECK(kind == FIND_LABEL || !query->symbol.name ||
                  symbol_covers(&query->symbol, query->address));
        }
    }
}
