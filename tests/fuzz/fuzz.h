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

/* Looks up both ends of each function. What is found must cover the address. */
static inline void check_symbol_table(const SymbolTable *table)
{
    FOR_EACH (function, table->functions) {
        const uint64_t ends[] = {function->address, function->address + function->size};
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            const Symbol *found = symbol_table_function(table, ends[i]);
            CHECK(!found || ends[i] - found->address < found->size);
            const Symbol *label = symbol_table_label(table, ends[i]);
            touch(label ? label->name : NULL);
        }
        touch(function->name);
    }
}
