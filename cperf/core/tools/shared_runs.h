/* Letting threads share one run of a tool.
 *
 * On a small file, nm and objdump spend nine tenths of their time starting up. So when many
 * profiles are read at once, only a few runs are allowed at a time, and the next one is given the
 * files of all threads that have been waiting with the same command line. A waiting thread doesn't
 * poll its task, so the threads that share runs must all be stopped together. */
#pragma once

#include "tools/process.h"

typedef struct SharedRuns {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct Request *waiting; /* oldest first */
    size_t free_slots;       /* how many more runs may start now */
} SharedRuns;

void shared_runs_init(SharedRuns *runs);
void shared_runs_destroy(SharedRuns *runs);

/* For process_run, whose parameters it takes. The last argument is INPUT_PATH. */
bool shared_runs_run(Task *task, const Toolbox *toolbox, const Command *command,
                     const char *const *arguments, Cursor input, Text *output);
