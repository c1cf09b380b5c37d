#include "tools/shared_runs.h"

#include "base/parallel.h"

enum { MAX_FILES = 64 };

typedef struct Request {
    const Command *command;
    const char *const *arguments;
    Cursor input;
    Text *output;
    enum { WAITING, RUNNING, SUCCEEDED, FAILED } state;
    struct Request *next;
} Request;

/* The requests of one run, and their input files. */
typedef struct {
    Request *requests[MAX_FILES];
    size_t count;
    int fds[MAX_FILES];
    char paths[MAX_FILES][24];
} Group;

void shared_runs_init(SharedRuns *runs)
{
    *runs = (SharedRuns){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                         .free_slots = (worker_count() + 1) / 2};
}

void shared_runs_destroy(SharedRuns *runs)
{
    pthread_cond_destroy(&runs->changed);
    pthread_mutex_destroy(&runs->lock);
}

static bool have_same_command_line(const Request *a, const Request *b)
{
    bool same = a->command->size == b->command->size;
    for (size_t i = 0; same && i < a->command->size; i++)
        same = equal(a->command->words[i], b->command->words[i]);
    for (size_t i = 0; same && (a->arguments[i] || b->arguments[i]); i++)
        same = a->arguments[i] && b->arguments[i] && equal(a->arguments[i], b->arguments[i]);
    return same;
}

/* Takes the oldest request off the queue, with those that can share its run. */
static void take_group(SharedRuns *runs, Group *group)
{
    const Request *oldest = runs->waiting;
    for (Request **link = &runs->waiting; *link && group->count < MAX_FILES;) {
        Request *request = *link;
        if (have_same_command_line(request, oldest)) {
            *link = request->next;
            request->state = RUNNING;
            group->fds[group->count] = -1;
            group->requests[group->count++] = request;
        } else {
            link = &request->next;
        }
    }
}

/* Given several files, the tools begin each one's output with "\nPATH:". */
static const char *find_heading(const char *text, const Group *group, size_t index)
{
    char heading[sizeof group->paths[0] + 2];
    snprintf(heading, sizeof heading, "\n%s:", group->paths[index]);
    return strstr(text, heading);
}

static bool split_output(Task *task, const Group *group, const Text *output)
{
    const char *start = find_heading(output->items, group, 0);
    for (size_t i = 0; i < group->count; i++) {
        TRY(start);
        start += strlen("\n:") + strlen(group->paths[i]);
        const char *end =
            i + 1 < group->count ? find_heading(start, group, i + 1) : output->items + output->size;
        TRY(end);
        start = MIN(strchrnul(start, '\n') + 1, end);
        Text *part = group->requests[i]->output;
        TRY(text_copy(task, part, start, (size_t)(end - start)));
        /* If it comes twice, a symbol's name had something like a heading in it. */
        TRY(!find_heading(part->items, group, i));
        start = end;
    }
    return true;
}

/* May return false with no error, as each request is then run alone. */
static bool run_group(Task *task, const Toolbox *toolbox, Group *group)
{
    const Request *first = group->requests[0];
    AUTO_FREE Strings arguments = {0};
    for (const char *const *argument = first->arguments; argument[1]; argument++)
        TRY(vec_push(task, &arguments, *argument));
    for (size_t i = 0; i < group->count; i++) {
        Cursor input = group->requests[i]->input;
        TRY(memory_file(task, &group->fds[i], input.at, input.left));
        snprintf(group->paths[i], sizeof group->paths[i], "/dev/fd/%d", group->fds[i]);
        TRY(vec_push(task, &arguments, group->paths[i]));
    }
    TRY(vec_push(task, &arguments, NULL));
    AUTO_TEXT output = {0};
    Invocation invocation = {toolbox, first->command, arguments.items, .inherited = group->fds,
                             .inherited_count = group->count};
    return invocation_run(task, &invocation, &output) && split_output(task, group, &output);
}

/* Queues the request. Returns with an empty group once another thread has run it, or else with the
 * group that this thread must run. */
static void wait_for_turn(SharedRuns *runs, Request *request, Group *group)
{
    pthread_mutex_lock(&runs->lock);
    Request **last = &runs->waiting;
    while (*last)
        last = &(*last)->next;
    *last = request;
    while (request->state == WAITING || request->state == RUNNING) {
        if (request == runs->waiting && runs->free_slots) {
            runs->free_slots--;
            take_group(runs, group);
            if (runs->free_slots)
                pthread_cond_broadcast(&runs->changed); /* Another request is now the oldest. */
            break;
        }
        pthread_cond_wait(&runs->changed, &runs->lock);
    }
    pthread_mutex_unlock(&runs->lock);
}

static void end_turn(SharedRuns *runs, Group *group, bool succeeded)
{
    for (size_t i = 0; i < group->count; i++)
        close_descriptor(&group->fds[i]);
    pthread_mutex_lock(&runs->lock);
    runs->free_slots++;
    for (size_t i = 0; i < group->count; i++)
        group->requests[i]->state = succeeded ? SUCCEEDED : FAILED;
    pthread_cond_broadcast(&runs->changed);
    pthread_mutex_unlock(&runs->lock);
}

bool shared_runs_run(Task *task, const Toolbox *toolbox, const Command *command,
                     const char *const *arguments, Cursor input, Text *output)
{
    Invocation alone = {toolbox, command, arguments, .input = input};
    Request request = {command, arguments, input, .output = output};
    Group group = {0};
    wait_for_turn(toolbox->shared_runs, &request, &group);
    if (group.count == 1) {
        bool succeeded = invocation_run(task, &alone, output);
        end_turn(toolbox->shared_runs, &group, succeeded);
        return succeeded;
    }
    if (group.count > 1)
        end_turn(toolbox->shared_runs, &group, run_group(task, toolbox, &group));
    /* One file may be to blame for a failure, or the tool may be a wrapper that takes only one. */
    return request.state == SUCCEEDED || invocation_run(task, &alone, output);
}
