#include "tools/process.h"

#include "tools/child.h"
#include "tools/shared_runs.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

/* On a larger input, starting the tool is a small part of its time. */
enum { LARGEST_SHARED_INPUT = 256 << 10 };

/* A tool's output goes to files in memory, so it never waits for a reader. */
typedef struct {
    const Command *command;
    Child child;
    int output;
    int errors;
    char *input_path; /* of a temporary file, or NULL */
} Process;

#define NO_PROCESS ((Process){.child = NO_CHILD, .output = -1, .errors = -1})

static void process_destroy(Process *process)
{
    child_destroy(&process->child);
    close_descriptor(&process->output);
    close_descriptor(&process->errors);
    if (process->input_path)
        unlink(process->input_path);
    free(process->input_path);
    *process = NO_PROCESS;
}

/* INPUT_PATH is a link into /proc, which a chroot or a sandbox may lack. */
static bool can_open_descriptors(void)
{
    return access(INPUT_PATH, F_OK) == 0;
}

static bool write_temporary_input(Task *task, Process *process, const Invocation *invocation)
{
    const char *folder = toolbox_variable(invocation->toolbox, "TMPDIR", "/tmp");
    AUTO_FREE char *path = allocate(task, PATH_MAX, 1);
    TRY(path);
    AUTO_CLOSE int fd = open_temporary(folder, path);
    if (fd < 0)
        return fail(task, CPERF_ERROR_TOOL,
                    "cannot give %s its input: %s is missing, and no file can be made in %s (%m); "
                    "mount /proc, or set TMPDIR to a folder that you can write to",
                    invocation->command->name, INPUT_PATH, folder);
    process->input_path = path;
    path = NULL;
    return write_whole(task, fd, invocation->input.at, invocation->input.left,
                       TEMPORARY_FILE_FAILURE);
}

static bool make_command_line(Task *task, Process *process, const Invocation *invocation,
                              Strings *words)
{
    for (size_t i = 0; i < invocation->command->size; i++)
        TRY(vec_push(task, words, invocation->command->words[i]));
    for (const char *const *argument = invocation->arguments; *argument; argument++) {
        bool needs_file = equal(*argument, INPUT_PATH) && !can_open_descriptors();
        if (needs_file && !process->input_path)
            TRY(write_temporary_input(task, process, invocation));
        TRY(vec_push(task, words, needs_file ? process->input_path : *argument));
    }
    return vec_push(task, words, NULL);
}

static bool log_command_line(Task *task, const char *const *words)
{
    AUTO_FREE Buffer line = {0};
    for (; *words; words++)
        TRY(buffer_append(task, &line, " ", 1) &&
            buffer_append(task, &line, *words, strlen(*words)));
    task_log(task, "run%.*s", (int)line.size, line.items);
    return true;
}

static bool start(Task *task, Process *process, const Invocation *invocation, bool needs_supervisor)
{
    const Command *command = invocation->command;
    process_destroy(process);
    process->command = command;
    if (command->size == 0)
        return fail(task, CPERF_ERROR_TOOL, "cannot run %s: it is not on PATH%s", command->name,
                    command->is_named ? "" : "; install the package binutils");
    TRY(task_poll(task));
    AUTO_FREE Strings words = {0};
    TRY(make_command_line(task, process, invocation, &words));
    if (task->control->hooks.log)
        TRY(log_command_line(task, words.items));

    AUTO_CLOSE int input = -1;
    TRY(memory_file(task, &input, invocation->input.at, invocation->input.left));
    TRY(memory_file(task, &process->output, NULL, 0));
    TRY(memory_file(task, &process->errors, NULL, 0));
    ChildOptions options = {
        words.items,
        invocation->toolbox->environment.items,
        {input, process->output, process->errors},
        invocation->inherited,
        invocation->inherited_count,
        needs_supervisor,
    };
    if (child_start(&process->child, &options))
        return true;
    if (errno == EMFILE || errno == ENFILE)
        return fail_system(task, "cannot start a tool", NULL);
    return fail(task, errno == ENOMEM ? CPERF_ERROR_MEMORY : CPERF_ERROR_TOOL, "cannot run %s: %m",
                command->name);
}

static bool report_failure(Task *task, const Process *process)
{
    const char *name = process->command->name;
    int status = process->child.status;
    if (status == STATUS_LOST)
        return fail(task, CPERF_ERROR_TOOL, "another part of the program took %s's status", name);
    char said[512] = "";
    ssize_t size = pread(process->errors, said, sizeof said - 1, 0);
    for (ssize_t i = 0; i < size; i++)
        if ((uint8_t)said[i] < ' ')
            said[i] = ' ';
    while (size > 0 && said[size - 1] == ' ')
        said[--size] = '\0';
    bool killed = WIFSIGNALED(status);
    int code = killed ? WTERMSIG(status) : WEXITSTATUS(status);
    task_set_error(task, CPERF_ERROR_TOOL, 0, "%s %s %d%s%s", name,
                   killed ? "was killed by signal" : "failed with exit status", code,
                   *said ? ": " : "", skip_blanks(said));
    task->error->system_error = killed ? 0 : code;
    return false;
}

static bool is_past_limit(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_size >> 20 >= MAX_TOOL_OUTPUT_MIB;
}

static bool poll_and_check_size(Task *task, const Process *process)
{
    if (is_past_limit(process->output) || is_past_limit(process->errors))
        return fail(task, CPERF_ERROR_TOOL, "%s printed more than the limit of %d MiB",
                    process->command->name, MAX_TOOL_OUTPUT_MIB);
    return task_poll(task);
}

static bool finish(Task *task, Process *process, Text *output)
{
    while (!child_wait(&process->child, POLL_MILLISECONDS))
        TRY(poll_and_check_size(task, process));
    if (process->child.status != 0)
        return report_failure(task, process);
    return text_read(task, output, process->output, 0, NULL);
}

bool invocation_run(Task *task, const Invocation *invocation, Text *output)
{
    CLEANUP(process_destroy) Process process = NO_PROCESS;
    TRY(start(task, &process, invocation, false));
    if (finish(task, &process, output))
        return true;
    if (process.child.status != STATUS_LOST)
        return false;
    /* The program reaps all children, ours too. Without the status, the output may be a part. */
    return start(task, &process, invocation, true) && finish(task, &process, output);
}

bool process_run(Task *task, const Toolbox *toolbox, const Command *command,
                 const char *const *arguments, Cursor input, Text *output)
{
    bool is_small = input.left > 0 && input.left <= LARGEST_SHARED_INPUT;
    if (toolbox->shared_runs && command->takes_many_files && is_small && can_open_descriptors())
        return shared_runs_run(task, toolbox, command, arguments, input, output);
    return invocation_run(task, &(Invocation){toolbox, command, arguments, .input = input}, output);
}
