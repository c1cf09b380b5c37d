/* The code that runs in a new process makes only system calls: it may share the program's memory,
 * and other threads may hold locks. */
#include "tools/child.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The exit statuses that a shell would give. */
enum { CANNOT_RUN = 127, KILLED_BY_SIGNAL = 128 };

/* The kernel signals the owner of a pipe's end when the other end is closed. Only cperf keeps this
 * pipe open, so however cperf dies, the whole group is killed, with any children of a wrapper
 * script. Both ends are set up because either may be closed first. */
static void kill_group_on_close(const int *kill_pipe, pid_t group)
{
    for (int end = 0; end < 2; end++) {
        fcntl(kill_pipe[end], F_SETOWN, -group);
        fcntl(kill_pipe[end], F_SETSIG, SIGKILL);
        fcntl(kill_pipe[end], F_SETFL, O_ASYNC);
    }
}

/* Returns only if it fails. */
static void execute(const ChildOptions *options, const int *kill_pipe)
{
    kill_group_on_close(kill_pipe, setsid());
    /* This still works if the program has forked, and its copy keeps the pipe open. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (dup2(options->standard[fd], fd) < 0)
            return;
    for (size_t i = 0; i < options->inherited_count; i++)
        fcntl(options->inherited[i], F_SETFD, 0);
    /* None of the program's handlers may run here, and a tool expects no signal to be ignored. */
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execve(options->words[0], (char *const *)options->words, (char *const *)options->environment);
}

/* This is what posix_spawn does, which has no way to run kill_group_on_close. */
static pid_t spawn(const ChildOptions *options, const int *kill_pipe)
{
    volatile int exec_error = 0;
    /* NOLINTBEGIN(*vfork,*Vfork,bugprone-unsafe-functions) */
    pid_t pid = vfork();
    if (pid == 0) {
        execute(options, kill_pipe);
        exec_error = errno;
        _exit(CANNOT_RUN);
    }
    /* NOLINTEND(*vfork,*Vfork,bugprone-unsafe-functions) */
    if (!exec_error)
        return pid;
    waitpid(pid, NULL, 0);
    errno = exec_error;
    return -1;
}

/* The supervisor is a fork that sends no SIGCHLD when it ends. The kernel keeps the status of such
 * a process until a waitpid asks with __WALL. A tool can't be one itself, as execve undoes it. */
static pid_t spawn_with_supervisor(const ChildOptions *options, const int *kill_pipe)
{
    if (access(options->words[0], X_OK) != 0)
        return -1; /* The supervisor couldn't tell us why. */
    pid_t parent = getpid();
    pid_t supervisor = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (supervisor != 0)
        return supervisor;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(CANNOT_RUN);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    int status;
    pid_t pid = spawn(options, kill_pipe);
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        _exit(CANNOT_RUN);
    _exit(WIFSIGNALED(status) ? KILLED_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status));
}

static bool is_sigchld_ignored(void)
{
    struct sigaction action;
    sigaction(SIGCHLD, NULL, &action);
    return action.sa_handler == SIG_IGN || action.sa_flags & SA_NOCLDWAIT;
}

bool child_start(Child *child, const ChildOptions *options)
{
    TRY(pipe2(child->kill_pipe, O_CLOEXEC) == 0);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    child->is_supervisor = options->needs_supervisor || is_sigchld_ignored();
    pid_t pid = child->is_supervisor ? spawn_with_supervisor(options, child->kill_pipe)
                                     : spawn(options, child->kill_pipe);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    TRY(pid > 0);
    child->pid = pid;
#ifdef SYS_pidfd_open
    child->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
#endif
    return true;
}

static bool reap(Child *child, int flags)
{
    pid_t result = waitpid(child->pid, &child->status, flags | __WALL);
    if (result == 0 || (result < 0 && errno == EINTR))
        return false;
    if (result < 0)
        child->status = STATUS_LOST;
    else if (child->is_supervisor && WEXITSTATUS(child->status) > KILLED_BY_SIGNAL &&
             WEXITSTATUS(child->status) < KILLED_BY_SIGNAL + NSIG)
        child->status = WEXITSTATUS(child->status) - KILLED_BY_SIGNAL; /* as waitpid puts it */
    child->pid = 0;
    return true;
}

bool child_wait(Child *child, int milliseconds)
{
    /* With no descriptor to watch, this is a short sleep. */
    poll(&(struct pollfd){child->pidfd, POLLIN, 0}, 1, child->pidfd < 0 ? 1 : milliseconds);
    return reap(child, WNOHANG);
}

void child_destroy(Child *child)
{
    if (child->pid) {
        kill(-child->pid, SIGKILL);
        kill(child->pid, SIGKILL); /* A supervisor leads no group. */
        while (!reap(child, 0)) {
        }
    }
    close_descriptor(&child->kill_pipe[0]);
    close_descriptor(&child->kill_pipe[1]);
    close_descriptor(&child->pidfd);
}
