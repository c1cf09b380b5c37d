/* What every fallible function takes first: where to put its error, and when to give up.
 *
 * A function that returns false or NULL has recorded the reason in its task, unless its comment
 * says otherwise. */
#pragma once

#include "cperf.h"

#include <pthread.h>
#include <stdatomic.h>

#define TRY(succeeded)                                                                             \
    do {                                                                                           \
        if (!(succeeded))                                                                          \
            return false;                                                                          \
    } while (0)

#define PRINTF_LIKE(string) __attribute__((format(printf, string, (string) + 1)))
#define HOT_INLINE static inline __attribute__((always_inline))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

enum { POLL_MILLISECONDS = 25 };

/* Shared by all threads that work on one call into the core. */
typedef struct {
    cperf_hooks hooks;
    pthread_t caller;
    double next_poll;
    const char *stage;
    double stage_start;
    _Atomic uint64_t done;
    uint64_t total;
    /* While any thread is downloading, those bytes are reported in place of the stage. */
    atomic_uint downloads;
    _Atomic uint64_t downloaded;
    _Atomic uint64_t download_size;
    atomic_bool stopped;
    char changed_file[4096]; /* the path of a mapped file that changed during this call, or "" */
} Control;

typedef struct {
    cperf_error *error; /* this thread's own */
    Control *control;
} Task;

Task task_begin(Control *control, const cperf_hooks *hooks, cperf_error *error);

/* Fails once the caller wants to stop, or another thread has failed. */
bool task_poll(Task *task);

void task_log(Task *task, const char *format, ...) PRINTF_LIKE(2);

/* These three are for the caller's thread only. */
void task_warn(Task *task, const char *format, ...) PRINTF_LIKE(2);
void task_begin_stage(Task *task, const char *stage, uint64_t total);
bool task_end_stage(Task *task);

/* Reports progress within the stage, and polls. */
bool task_advance(Task *task, uint64_t amount);

/* The arguments may point into the error that is being replaced. */
void task_set_error(Task *task, cperf_error_kind kind, uint64_t offset, const char *format, ...)
    PRINTF_LIKE(4);
/* Records errno. `what` and `path` may each be NULL. */
void task_set_system_error(Task *task, const char *what, const char *path);

/* Macros, so that the compiler and the analyser see that they are false. */
#define fail(task, kind, ...) (task_set_error(task, kind, 0, __VA_ARGS__), false)
#define fail_at(task, offset, ...)                                                                 \
    (task_set_error(task, CPERF_ERROR_FORMAT, offset, __VA_ARGS__), false)
#define fail_system(task, what, path) (task_set_system_error(task, what, path), false)
#define fail_memory(task) fail(task, CPERF_ERROR_MEMORY, "out of memory")
#define fail_stopped(task) fail(task, CPERF_ERROR_STOPPED, "interrupted")
