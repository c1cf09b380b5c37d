/* A child process that never outlives cperf, and whose exit status can be had. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

typedef struct {
    const char *const *words;       /* ends in NULL; the first is the program's path */
    const char *const *environment; /* ends in NULL */
    int standard[3];                /* its standard input, output and error; each above 2 */
    const int *inherited;           /* more descriptors, which keep their numbers */
    size_t inherited_count;
    /* Start it through a process that only waits for it. That is slower, but neither an ignored
     * SIGCHLD nor a waitpid(-1) elsewhere in the program can then take its status away. */
    bool needs_supervisor;
} ChildOptions;

/* A status that waitpid never gives. */
enum { STATUS_LOST = -1 };

typedef struct {
    pid_t pid;  /* 0 once it has ended */
    int status; /* as from waitpid, or STATUS_LOST */
    bool is_supervisor;
    int pidfd;        /* -1 before Linux 5.3 */
    int kill_pipe[2]; /* Closing it kills the child's process group. */
} Child;

#define NO_CHILD ((Child){.pidfd = -1, .kill_pipe = {-1, -1}})

/* Returns false with errno set. The child is killed if the calling thread ends. */
bool child_start(Child *child, const ChildOptions *options);
/* Waits for up to about this long, and returns whether it has ended. */
bool child_wait(Child *child, int milliseconds);
/* Kills it and all that it started, if they are still running. */
void child_destroy(Child *child);
