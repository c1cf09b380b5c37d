/* Running a tool, without a shell. No tool outlives cperf. */
#pragma once

#include "base/file.h"
#include "base/text.h"
#include "tools/toolbox.h"

/* The argument that stands for a file with the tool's input. */
#define INPUT_PATH "/dev/stdin"

enum { MAX_TOOL_OUTPUT_MIB = 2048 };

/* Replaces `output` with what the tool printed. `arguments` ends in NULL. `input` is also its
 * standard input, and may be empty. If it fails, that is a CPERF_ERROR_TOOL with its own words. */
bool process_run(Task *task, const Toolbox *toolbox, const Command *command,
                 const char *const *arguments, Cursor input, Text *output);

/* After a failure: whether it was a tool's, so that another way is worth a try. */
static inline bool tool_failed(const Task *task)
{
    return task->error->kind == CPERF_ERROR_TOOL;
}

/* After process_run failed: whether the tool ran to its end and reported an error. It is false for
 * one that couldn't be started, or was killed. */
static inline bool tool_reported_error(const Task *task)
{
    return tool_failed(task) && task->error->system_error;
}

/* One run of a tool, for shared_runs.c. */
typedef struct {
    const Toolbox *toolbox;
    const Command *command;
    const char *const *arguments;
    Cursor input;
    const int *inherited; /* descriptors that the arguments name */
    size_t inherited_count;
} Invocation;

bool invocation_run(Task *task, const Invocation *invocation, Text *output);
