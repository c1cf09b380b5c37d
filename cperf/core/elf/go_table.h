/* The table in which a Go program keeps its functions' names, lines and inlined calls, even when it
 * is stripped: the "pclntab" of Go 1.18 and later. Go's runtime/symtab.go declares the structures.
 */
#pragma once

#include "base/leb128.h"
#include "elf/elf.h"

/* It points into the file. All zeros is none. */
typedef struct {
    size_t count;     /* of functions */
    uint64_t text;    /* the address that their starts are relative to */
    unsigned quantum; /* the bytes in one step of a table of values */
    bool is_1_20;     /* or later. That release added to functions and to inlined calls. */
    Cursor names;
    Cursor units; /* the numbers of each unit's files, as offsets into `files` */
    Cursor files;
    Cursor values;
    Cursor functions;     /* an index by address, and then their descriptions */
    Cursor function_data; /* which holds the trees of inlined calls */
} GoTable;

typedef struct {
    uint64_t address;
    uint64_t size;    /* up to the next, and so with any padding */
    uint32_t name_at; /* in `names` */
    uint32_t unit;
    /* Tables of values, each empty if the function has none. */
    Cursor frame_sizes;
    Cursor files;
    Cursor lines;
    Cursor inlined; /* an index into `calls`, or -1 in the function's own code */
    Cursor calls;
} GoFunction;

/* Leaves the table empty if Go didn't make the file. A CPERF_ERROR_FORMAT's message continues a
 * sentence that starts with "its Go table". */
bool go_table_open(Task *task, const Elf *elf, GoTable *table);

/* Functions are in order of address. This checks one, and is false, with no error, if it is
 * damaged. */
bool go_function(const GoTable *table, size_t index, GoFunction *function);
uint64_t go_function_address(const GoTable *table, size_t index);

/* The string that starts at an offset into `names` or `files`. NULL if none does. */
const char *go_string(Cursor strings, uint64_t offset);

/* A run of code with one value in a table of values. */
typedef struct {
    uint64_t end; /* from the function's start */
    int32_t value;
} GoRun;

#define BEFORE_FIRST_GO_RUN ((GoRun){0, -1})

/* Moves on to the next run. False, which is no error, after the last. */
static inline bool go_next_run(const GoTable *table, Cursor *values, GoRun *run)
{
    enum { LONGEST_STEP = 10 };
    Cursor step = cursor_range(*values, 0, MIN(values->left, LONGEST_STEP));
    size_t available = step.left;
    uint32_t change = (uint32_t)cursor_uleb128(&step);
    if (!change && run->end)
        return false;
    uint32_t length = (uint32_t)cursor_uleb128(&step);
    if (step.overrun || !length)
        return false;
    cursor_take(values, available - step.left);
    run->value = (int32_t)((uint32_t)run->value + (-(change & 1) ^ change >> 1));
    run->end += (uint64_t)length * table->quantum;
    return true;
}
