/* Letting threads share one run of a tool.
 *
 * On a small file, nm and objdump spend nine tenths of their time starting up. When many profiles
 * are read at once, only a few runs are allowed at a time, and the next takes along all the like
 * requests that have queued up meanwhile. */
#pragma once

#include "tools/process.h"

enum { LARGEST_RIDER = 256 << 10 };

typedef struct Carpool {
    pthread_mutex_t lock;
    struct Rider *queue;
    size_t free_runs;
    size_t failures; /* in a row. After a few, it stops: the tool may be a wrapper for one file. */
} Carpool;

void carpool_init(Carpool *carpool);
void carpool_destroy(Carpool *carpool);

/* As process_run, where the last argument is a file's path, or INPUT_PATH. Unless it sets *arrived,
 * the caller must run the tool itself: failures are left to be found that way. */
bool carpool_ride(Task *task, const Toolbox *toolbox, const Command *command,
                  const char *const *arguments, Cursor input, Text *output, bool *arrived);
