/* Running nm: for a file's symbols, and to demangle the few names that are shown. */
#pragma once

#include "symbols/symbol_text.h"
#include "tools/process.h"

/* One request, which is put to nm in up to two ways: GNU's fast one, then a portable one. */
typedef struct {
    const Toolbox *toolbox;
    const Command *command;
    const char *path; /* or NULL, for `contents` */
    Cursor contents;
    const Target *target; /* NULL if it isn't known */
    bool dynamic;
    bool demangle;
    bool expects_symbols;

    Command sized; /* `command`, with what it needs for this file */
    bool is_portable;
    NmFormat format;
    const char *arguments[10];
    Process process;
} NmRun;

void nm_destroy(NmRun *run);
/* `process` must be NO_PROCESS. */
bool nm_start(Task *task, NmRun *run);
/* Adds the symbols that it printed, whose names then belong to the table. */
bool nm_finish(Task *task, NmRun *run, SymbolTable *table, Symbols *symbols);

/* After nm_finish failed: whether that nm reads a sound file of this kind, so that the fault is the
 * file's. It leaves the task's error as it was. */
bool nm_blames_file(Task *task, const NmRun *run);

typedef VEC(const char **) NameSlots;

/* Notes a name for `demangle` to replace, unless it needs nothing. */
bool demangle_later(Task *task, NameSlots *slots, const char **name);
/* Runs nm once, on a file with only these names. That is much faster than `nm -C` on the binary. */
bool demangle(Task *task, const Toolbox *toolbox, Arena *arena, const NameSlots *slots);
