#include "tools/process.h"

#include "base/text.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool log_command(Task *task, const Strings *words)
{
    AUTO_FREE Buffer line = {0};
    FOR_EACH (word, *words)
        TRY(!*word || (buffer_append(task, &line, " ", 1) &&
                       buffer_append(task, &line, *word, strlen(*word))));
    task_log(task, "run%.*s", (int)line.size, line.items);
    return true;
}

/* Returns an errno. The tool gets a session of its own, so that it can be killed with its children.
 */
static int spawn(Process *process, const Toolbox *toolbox, const Strings *words, int input)
{
    sigset_t none;
    sigset_t ignored; /* by Python */
    sigemptyset(&none);
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    sigaddset(&ignored, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    const int standard[] = {input, process->output, process->errors};
    int code = 0;
    for (int fd = 0; fd <= STDERR_FILENO && !code; fd++)
        code = posix_spawn_file_actions_adddup2(&actions, standard[fd], fd);
    const Strings *environment =
        process->command->needs_memory ? &toolbox->roomy_environment : &toolbox->environment;
    pid_t pid = 0;
    if (!code)
        code = posix_spawn(&pid, words->items[0], &actions, &attributes,
                           (char *const *)words->items, (char *const *)environment->items);
    process->pid = code ? 0 : pid;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

bool process_start(Task *task, Process *process, const Toolbox *toolbox, const Command *command,
                   const char *const *arguments, Cursor input)
{
    process_destroy(process);
    process->command = command;
    if (command->size == 0)
        return fail(task, CPERF_ERROR_TOOL, "cannot run %s: it is not on PATH%s", command->name,
                    command->is_named ? "" : "; install the package binutils");
    AUTO_FREE Strings words = {0};
    for (size_t i = 0; i < command->size; i++)
        TRY(vec_push(task, &words, command->words[i]));
    do
        TRY(vec_push(task, &words, *arguments));
    while (*arguments++);
    TRY(!task->control->hooks.log || log_command(task, &words));

    AUTO_CLOSE int input_fd = -1;
    TRY(memory_file(task, &input_fd, input.at, input.left));
    TRY(memory_file(task, &process->output, NULL, 0) &&
        memory_file(task, &process->errors, NULL, 0));
    errno = spawn(process, toolbox, &words, input_fd);
    if (errno)
        return fail(task, errno == ENOMEM ? CPERF_ERROR_MEMORY : CPERF_ERROR_TOOL,
                    "cannot run %s: %m", command->name);
#ifdef SYS_pidfd_open
    process->exit_watch = (int)syscall(SYS_pidfd_open, process->pid, 0);
#endif
    return true;
}

/* If the program ignores SIGCHLD, there is no status to have, and the output must speak. */
static bool has_ended(Process *process, int options)
{
    pid_t result = waitpid(process->pid, &process->status, options);
    if (result > 0 || (result < 0 && errno != EINTR))
        process->pid = 0;
    return process->pid == 0;
}

void process_destroy(Process *process)
{
    if (process->pid) {
        kill(-process->pid, SIGKILL);
        while (!has_ended(process, 0)) {
        }
    }
    close_descriptor(&process->exit_watch);
    close_descriptor(&process->output);
    close_descriptor(&process->errors);
    *process = NO_PROCESS;
}

static bool is_overfull(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_size >> 20 >= MAX_TOOL_OUTPUT_MIB;
}

static bool report_failure(Task *task, const Process *process)
{
    char said[512] = "";
    ssize_t size = pread(process->errors, said, sizeof said - 1, 0);
    for (ssize_t i = 0; i < size; i++)
        if ((uint8_t)said[i] < ' ')
            said[i] = ' ';
    while (size > 0 && said[size - 1] == ' ')
        said[--size] = '\0';
    bool killed = WIFSIGNALED(process->status);
    return fail(task, CPERF_ERROR_TOOL, "%s %s %d%s%s", process->command->name,
                killed ? "was killed by signal" : "failed with exit status",
                killed ? WTERMSIG(process->status) : WEXITSTATUS(process->status),
                *said ? ": " : "", skip_blanks(said));
}

static bool may_go_on(Task *task, const Process *process)
{
    TRY(task_poll(task));
    if (is_overfull(process->output) || is_overfull(process->errors))
        return fail(task, CPERF_ERROR_TOOL, "%s printed more than the limit of %d MiB",
                    process->command->name, MAX_TOOL_OUTPUT_MIB);
    return true;
}

/* Waits until it ends, or for some time. */
static bool wait_a_while(Task *task, Process *process, int milliseconds)
{
    TRY(may_go_on(task, process));
    /* Before Linux 5.3 there is no descriptor to watch, and this is a short sleep. */
    poll(&(struct pollfd){process->exit_watch, POLLIN, 0}, 1,
         process->exit_watch < 0 ? 1 : milliseconds);
    return !has_ended(process, WNOHANG) || process->status == 0 || report_failure(task, process);
}

bool process_finish(Task *task, Process *process, Text *output)
{
    while (process->pid)
        TRY(wait_a_while(task, process, POLL_MILLISECONDS));
    return text_read(task, output, process->output, 0, NULL);
}

bool process_follow(Task *task, Process *process, Arena *arena, Text *lines)
{
    enum { PAUSE_MILLISECONDS = 1, WORTH_READING = 128 << 10, PIECE_SIZE = 256 << 10 };
    *lines = (Text){0};
    for (off_t wanted = WORTH_READING;;) {
        struct stat status;
        if (fstat(process->output, &status) != 0)
            return fail_system(task, NULL, NULL);
        off_t ready = status.st_size - process->taken;
        if (process->pid && ready < wanted) {
            TRY(wait_a_while(task, process, PAUSE_MILLISECONDS));
            continue;
        }
        if (ready <= 0)
            return true;
        TRY(may_go_on(task, process));
        size_t size = (size_t)MIN(ready, MAX(wanted, PIECE_SIZE));
        char *text = arena_reserve(task, arena, size + 1, 1);
        TRY(text);
        if (pread(process->output, text, size, process->taken) != (ssize_t)size)
            return fail_system(task, "cannot read a tool's output", NULL);
        bool is_all = !process->pid && size == (size_t)ready;
        char *end = is_all ? text + size : memrchr(text, '\n', size);
        if (!end) { /* a very long line */
            wanted = 2 * (off_t)size;
            continue;
        }
        *end = '\0';
        *lines = (Text){text, (size_t)(end - text)};
        process->taken += end - text + 1;
        return true;
    }
}

bool process_run(Task *task, const Toolbox *toolbox, const Command *command,
                 const char *const *arguments, Cursor input, Text *output)
{
    CLEANUP(process_destroy) Process process = NO_PROCESS;
    return process_start(task, &process, toolbox, command, arguments, input) &&
           process_finish(task, &process, output);
}
