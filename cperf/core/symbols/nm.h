/* Running nm: on a slice of the symbols, for the names that are shown; or on a whole file. */
#pragma once

#include "elf/symbols.h"
#include "symbols/demangle.h"
#include "tools/process.h"

/* Names for nm to replace with its own. */
typedef VEC(const char **) NameSlots;

/* Gives nm a file with only these names, which is much faster than a run on a binary. */
bool nm_name(Task *task, const Toolbox *toolbox, const NameSlots *slots, Demangling demangling,
             Arena *arena);

/* A run of the toolbox's nm on a whole file. */
typedef struct {
    const Toolbox *toolbox;
    const char *path;
    const Target *target; /* NULL if it isn't known */
    bool is_dynamic;
    bool expects_symbols;
} NmRequest;

/* Adds the symbols that it printed, whose names point into `output`. */
bool nm_list(Task *task, const NmRequest *request, Text *output, Symbols *symbols);
/* After nm_list failed: whether that nm reads a sound file of this kind, so that the fault is the
 * file's. It leaves the task's error as it was. */
bool nm_blames_file(Task *task, const NmRequest *request);

/* Adds to nm's error whose symbols they were. */
#define fail_to_name(task, path)                                                                   \
    fail(task, CPERF_ERROR_TOOL, "cannot read the symbols of %s: %s", path, (task)->error->message)
