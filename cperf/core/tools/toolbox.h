/* The outside programs: which ones to run, and in what environment. */
#pragma once

#include "base/memory.h"

/* A command line. Its first word is the program's absolute path. */
typedef struct {
    const char *const *words;
    size_t size;      /* 0 if the program wasn't found */
    const char *name; /* as the user gave it, or as it was looked for */
    bool is_named;    /* by the user, so that nothing may stand in for it */
    /* Set by a caller whose last argument is INPUT_PATH, where the tool would print the same for
     * that file among others, as nm and objdump do. Threads may then share a run. */
    bool takes_many_files;
} Command;

/* All zeros may be destroyed. */
typedef struct {
    Strings environment; /* ends in NULL */
    Command nm;
    Command local_nm; /* the default one, for files in memory that a named one cannot see */
    Command objdump;
    const char *working_folder;
    struct SharedRuns *shared_runs; /* NULL unless other profiles are being read side by side */
    Arena arena;
} Toolbox;

/* Takes a copy of the environment, so that nothing later depends on it or on the current folder.
 * `nm` and `objdump` are as in cperf_options. */
bool toolbox_init(Task *task, Toolbox *toolbox, const char *nm, const char *objdump);
void toolbox_destroy(Toolbox *toolbox);

/* `fallback` if the variable is unset or empty. */
const char *toolbox_variable(const Toolbox *toolbox, const char *name, const char *fallback);
const char *toolbox_absolute(Task *task, const Toolbox *toolbox, Arena *arena, const char *path);

/* Looks on PATH for the first that exists of some programs, whose list ends in NULL. */
bool toolbox_find(Task *task, const Toolbox *toolbox, Arena *arena, const char *const *programs,
                  Command *command);
