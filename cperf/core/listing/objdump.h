/* Running objdump on some functions of one binary, and parsing what it prints. */
#pragma once

#include "symbols/binaries.h"

typedef struct {
    uint64_t address;
    size_t function; /* its index in the batch */
    char *text;
    /* Where the text names an address, as "1234 <label>", `text` ends after the number. */
    const char *after_label; /* NULL if there is none */
    uint64_t target;
    /* For the caller to fill in. */
    const Symbol *label;
    const char *label_name;
} CodeLine;

/* All zeros may be destroyed. */
typedef struct {
    Function *const *functions;
    size_t count;
    VEC(CodeLine) lines; /* by function, then by address; each function has some */
    VEC(Text) outputs; /* which the lines point into */
    bool is_stale;       /* It needed the real file, which has changed: there are no lines. */
    Arena arena;
} Batch;

void batch_destroy(Batch *batch);

/* Tries a slice and then direct runs, with each objdump that may be able to read the binary. */
bool objdump_run(Task *task, const Toolbox *toolbox, Batch *batch);

/* Adds the lines of a slice, or with `only` below the batch's count, of a run on that function. */
bool objdump_parse(Task *task, Batch *batch, Text *output, size_t only);
