#include "lines/jobs.h"

typedef struct {
    Job *job;
    void *context;
    atomic_bool has_failed;
    cperf_error error;
} Attempt;

static bool attempt_job(Task *task, void *context, size_t index, size_t worker)
{
    Attempt *attempt = context;
    if (attempt->has_failed || attempt->job(task, attempt->context, index, worker))
        return true;
    if (task->error->kind != CPERF_ERROR_TOOL)
        return false;
    if (!atomic_exchange(&attempt->has_failed, true))
        attempt->error = *task->error;
    return true;
}

bool run_dwarf_jobs(Task *task, Job *job, void *context, size_t count, size_t workers)
{
    Attempt attempt = {job, .context = context};
    TRY(run_jobs(task, attempt_job, &attempt, count, workers));
    if (attempt.has_failed)
        *task->error = attempt.error;
    return !attempt.has_failed;
}
