/* Running independent jobs side by side. */
#pragma once

#include "base/memory.h"

enum { MAX_WORKERS = 16 };

/* No two jobs with the same `worker` run at the same time. */
typedef bool Job(Task *task, void *context, size_t index, size_t worker);

/* The CPUs that this process may use, up to MAX_WORKERS. */
size_t worker_count(void);

/* Moves this thread to another CPU, if it may use one. It is free to come back. */
void leave_this_cpu(void);

/* A deadline for a wait on other threads, after which to call task_poll. */
struct timespec next_poll_time(void);

/* Runs job 0 to `count` - 1 on up to `workers` threads. The caller's is one of them, and runs job
 * 0. The first failure stops the others, and becomes the task's. No thread outlives the call. */
bool run_jobs(Task *task, Job *job, void *context, size_t count, size_t workers);

/* A job of any kind, with a guess at how long it takes: in microseconds, or only as a rank. */
typedef struct {
    uint64_t cost;
    Job *job;
    void *context;
    size_t index;
} Chore;

typedef VEC(Chore) Chores;

/* As run_jobs, with the longest first, so that the workers finish together. The caller's thread
 * starts with `own`, if that has a job. */
bool run_chores(Task *task, Chores *chores, Chore own, size_t workers);
