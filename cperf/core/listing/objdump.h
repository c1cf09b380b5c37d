/* Running objdump on some functions of one binary, and parsing what it prints. */
#pragma once

#include "symbols/binaries.h"

/* Where an instruction names an address, as "1234 <label>". Its text ends after the number. */
typedef struct {
    cperf_instruction *instruction;
    const char *after;
    uint64_t target;
    /* For the caller to fill in. */
    const Symbol *symbol;
    const char *name;
} Label;

/* A function's instructions as objdump printed them, without counts or labels. */
typedef struct {
    cperf_instruction *instructions;
    size_t count;
    struct {
        Label *items;
        size_t size;
    } labels;
} Draft;

/* All zeros may be destroyed. */
typedef struct {
    Function **functions;
    size_t count;
    bool only_slices;
    VEC(Draft) drafts; /* one for each function, unless the batch is stale */
    bool is_stale;     /* It needed the real file, which has changed. */
    /* The instructions, and the text that they point into. */
    Arena instructions;
    VEC(Text) outputs;
    Arena arena;
} Batch;

void batch_destroy(Batch *batch);
/* Makes the instructions last as long as the binaries do. */
bool batch_hand_over(Task *task, Batch *batch, Binaries *binaries);

/* Tries a slice and then direct runs, with each objdump that may be able to read the binary. */
bool objdump_run(Task *task, const Toolbox *toolbox, Batch *batch);

/* Adds the drafts of a slice, or with `only` below the batch's count, of a run on that function. */
bool objdump_parse(Task *task, Batch *batch, Text *output, size_t only);
