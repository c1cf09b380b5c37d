#include "base/task.h"

#include "base/sigbus.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#define FORMAT_ARGUMENTS(buffer, format)                                                           \
    char buffer[sizeof(((cperf_error *)NULL)->message)];                                           \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(buffer, sizeof(buffer), format, arguments);                                          \
    va_end(arguments)

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

Task task_begin(Control *control, const cperf_hooks *hooks, cperf_error *error)
{
    *control = (Control){
        .hooks = hooks ? *hooks : (cperf_hooks){0},
        .caller = pthread_self(),
        .next_poll = milliseconds() + (double)POLL_MILLISECONDS,
        .stage = "starting",
    };
    sigbus_install_handler();
    return (Task){error, control};
}

static bool report_progress(const Control *control)
{
    bool is_downloading = control->downloads;
    uint64_t done = is_downloading ? control->downloaded : control->done;
    uint64_t total = is_downloading ? control->download_size : control->total;
    return control->hooks.progress(control->hooks.context,
                                   is_downloading ? "fetching from debuginfod" : control->stage,
                                   total ? MIN(done, total) : done, total);
}

bool task_poll(Task *task)
{
    Control *control = task->control;
    const cperf_hooks *hooks = &control->hooks;
    if (hooks->progress && pthread_equal(pthread_self(), control->caller) && !control->stopped &&
        milliseconds() >= control->next_poll) {
        if (!report_progress(control))
            control->stopped = true;
        sigbus_install_handler();
        control->next_poll = milliseconds() + (double)POLL_MILLISECONDS;
    }
    return !control->stopped || fail_stopped(task);
}

bool task_advance(Task *task, uint64_t amount)
{
    task->control->done += amount;
    return task_poll(task);
}

void task_log(Task *task, const char *format, ...)
{
    const cperf_hooks *hooks = &task->control->hooks;
    if (hooks->log) {
        FORMAT_ARGUMENTS(line, format);
        hooks->log(hooks->context, line);
    }
}

void task_warn(Task *task, const char *format, ...)
{
    const cperf_hooks *hooks = &task->control->hooks;
    if (hooks->warn) {
        FORMAT_ARGUMENTS(message, format);
        hooks->warn(hooks->context, message);
    }
}

void task_begin_stage(Task *task, const char *stage, uint64_t total)
{
    Control *control = task->control;
    control->stage = stage;
    control->stage_start = milliseconds();
    control->done = 0;
    control->total = total;
}

bool task_end_stage(Task *task)
{
    Control *control = task->control;
    task_log(task, "stage %s: %.2f ms", control->stage, milliseconds() - control->stage_start);
    control->done = control->total = control->total ? control->total : control->done;
    control->next_poll = 0;
    return task_poll(task);
}

void task_set_error(Task *task, cperf_error_kind kind, uint64_t offset, const char *format, ...)
{
    FORMAT_ARGUMENTS(message, format);
    cperf_error *error = task->error;
    error->kind = kind;
    error->system_error = 0;
    error->offset = offset;
    error->path[0] = '\0';
    memcpy(error->message, message, strlen(message) + 1);
}

void task_set_system_error(Task *task, const char *what, const char *path)
{
    int code = errno;
    task_set_error(task, code == ENOMEM ? CPERF_ERROR_MEMORY : CPERF_ERROR_SYSTEM, 0, "%s%s%m",
                   what ? what : "", what ? ": " : "");
    task->error->system_error = code;
    snprintf(task->error->path, sizeof task->error->path, "%s", path ? path : "");
}
