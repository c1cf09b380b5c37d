/* Running one tool, without a shell.
 *
 * Its output goes to a file in memory, so it never waits for a reader, and the caller can do other
 * work between process_start and process_finish. */
#pragma once

#include "base/file.h"
#include "base/text.h"
#include "tools/toolbox.h"

#include <sys/types.h>

/* The name under which a tool finds what was given as its input. */
#define INPUT_PATH "/dev/stdin"

enum { MAX_TOOL_OUTPUT_MIB = 2048 };

typedef struct {
    const Command *command;
    pid_t pid; /* 0 once it has been waited for */
    int exit_watch;
    int output;
    int errors;
    int status;
    off_t taken; /* by process_follow */
} Process;

#define NO_PROCESS ((Process){.exit_watch = -1, .output = -1, .errors = -1})

/* `arguments` ends in NULL. `input` may be empty. */
bool process_start(Task *task, Process *process, const Toolbox *toolbox, const Command *command,
                   const char *const *arguments, Cursor input);
/* Waits, and replaces `output` with what it printed. If it failed, that is a CPERF_ERROR_TOOL
 * with its own words. */
bool process_finish(Task *task, Process *process, Text *output);
/* In place of process_finish: waits for more whole lines, and puts them in the arena. After the
 * last, `lines->items` is NULL. */
bool process_follow(Task *task, Process *process, Arena *arena, Text *lines);
/* Kills it, and all that it started, if it is still running. */
void process_destroy(Process *process);

/* Starts, finishes and destroys one. */
bool process_run(Task *task, const Toolbox *toolbox, const Command *command,
                 const char *const *arguments, Cursor input, Text *output);

/* After a failure: whether it was a tool's, so that another way is worth a try. */
static inline bool tool_failed(const Task *task)
{
    return task->error->kind == CPERF_ERROR_TOOL;
}
