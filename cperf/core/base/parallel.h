/* Running independent jobs side by side. */
#pragma once

#include "base/memory.h"

enum { MAX_WORKERS = 16 };

/* No two jobs with the same `worker` run at the same time. */
typedef bool Job(Task *task, void *context, size_t index, size_t worker);

/* The CPUs that this process may use, up to MAX_WORKERS. */
size_t worker_count(void);

/* Runs job 0 to `count` - 1 on up to `workers` threads. The caller's is one of them, and runs job
 * 0. The first failure stops the others, and becomes the task's. No thread outlives the call. */
bool run_jobs(Task *task, Job *job, void *context, size_t count, size_t workers);
