/* Failing on debug information that can't be read, in a way that leaves room for addr2line. */
#pragma once

#include "base/parallel.h"

#define fail_dwarf(task, ...) fail(task, CPERF_ERROR_TOOL, __VA_ARGS__)

/* As run_jobs, where a job's failure ends the whole call into the core. Here, a job that fails with
 * fail_dwarf ends only these jobs. */
bool run_dwarf_jobs(Task *task, Job *job, void *context, size_t count, size_t workers);
