/* Running objdump on a batch of functions, and parsing what it prints. */
#pragma once

#include "model/model.h"

/* A function's listing while it is being made. */
typedef struct {
    cperf_function *function;
    const BinaryFile *file;
    cperf_instruction *instructions; /* NULL if the file was needed, and has changed */
    size_t count;
    size_t labels_end; /* its batch's labels up to here are of it, or of earlier listings */
} Listing;

/* Where an instruction names an address, as "1234 <label>". Its text ends after the number. */
typedef struct {
    cperf_instruction *instruction;
    const char *after;
} Label;

/* Listings for one run of objdump, those of one file together. All zeros may be destroyed. */
typedef struct {
    Listing *items;
    size_t size;
    VEC(Label) labels;
    VEC(SymbolQuery) targets; /* one for each label */
    VEC(Text) outputs;        /* which the instructions point into */
    Arena arena;
} Batch;

void batch_destroy(Batch *batch);

/* Tries a slice and then direct runs, with each objdump that may be able to read the code. */
bool objdump_run(Task *task, const Toolbox *toolbox, Batch *batch);

/* Parses a run on the one function `only` or, if that is NULL, on the batch's slice. */
bool objdump_parse(Task *task, Batch *batch, Text *output, Listing *only);
