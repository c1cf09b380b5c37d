/* The addresses that one compilation unit is asked about, and what it has said of them so far. */
#pragma once

#include "base/sort.h"
#include "elf/elf.h"

typedef struct {
    uint64_t address;
    size_t index; /* among all the addresses that are being looked up */
    bool has_row; /* in the line table, which gives `file` and `line` */
    uint32_t file;
    uint32_t line;
    uint32_t scope; /* the innermost, or NO_SCOPE */
} Query;

enum { NO_SCOPE = 0 };

/* In order of address. */
typedef struct {
    Query *items;
    size_t size;
} Queries;

/* How many of some items, which start with an address and are sorted by it, lie below one. */
static inline size_t count_below(const void *items, size_t count, size_t size, uint64_t address)
{
    return address ? count_up_to(items, count, size, address - 1) : 0;
}

static inline size_t queries_below(Queries queries, uint64_t address)
{
    return count_below(queries.items, queries.size, sizeof(Query), address);
}

/* A linker that discards code keeps its debug information, and moves that to address 0, 1, -1 or
 * -2. From there it may reach over real code, so what counts is where a range starts. */
static inline bool starts_in_code(const Elf *elf, uint64_t start)
{
    FOR_EACH (section, elf->sections)
        if (start - section->address < section->size && section_is_code(section))
            return true;
    return false;
}
