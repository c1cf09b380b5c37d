/* Does what its arguments say, in order:
 *
 *   heavy, light       spin for three units of time, or one, in HEAVY or LIGHT
 *   thread             run `heavy` in a new thread, and wait for it
 *   fork N             let a child take the next N arguments, and wait for it
 *   exec PATH          become another program, with the rest of the arguments
 *   call PATH NAME     open a library, spin for one unit in its function, and close it
 *   cpu N              move to a CPU
 *   serve              fork, print the child's id, and spin in both until standard input ends */
#include "spin.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef HEAVY
#define HEAVY heavy
#define LIGHT light
#endif

enum { UNIT = 20000000 };

SPINNER(HEAVY, 3)
SPINNER(LIGHT, 5)

static void *run_thread(void *unused)
{
    HEAVY(3UL * UNIT);
    return unused;
}

/* Obeying its arguments is what this program is for. */
// NOLINTBEGIN(clang-analyzer-optin.taint.GenericTaint,clang-analyzer-security.ArrayBound)

static void call(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW);
    unsigned long (*function)(unsigned long) = library ? dlsym(library, name) : NULL;
    if (!function)
        exit(1);
    printf("%p\n", (void *)function);
    function(UNIT);
    dlclose(library);
}

static void move_to(size_t cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        exit(1);
}

static void serve(void)
{
    pid_t child = fork();
    if (child)
        dprintf(STDOUT_FILENO, "%d\n", child);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0)
        (child ? HEAVY : LIGHT)(UNIT / 10);
    wait(NULL);
}

static int is(const char *word, const char *wanted)
{
    return strcmp(word, wanted) == 0;
}

int main(int argc, char **argv)
{
    for (char **word = argv + 1, **end = argv + argc; word < end; word++) {
        if (is(*word, "heavy")) {
            HEAVY(3UL * UNIT);
        } else if (is(*word, "light")) {
            LIGHT(UNIT);
        } else if (is(*word, "thread")) {
            pthread_t thread;
            if (pthread_create(&thread, NULL, run_thread, NULL) || pthread_join(thread, NULL))
                return 1;
        } else if (is(*word, "fork")) {
            long count = strtol(*++word, NULL, 10);
            if (fork() == 0) {
                end = word + 1 + count;
                *end = NULL;
            } else {
                wait(NULL);
                word += count;
            }
        } else if (is(*word, "exec")) {
            return execv(word[1], word + 1);
        } else if (is(*word, "call")) {
            call(word[1], word[2]);
            word += 2;
        } else if (is(*word, "cpu")) {
            move_to(strtoul(*++word, NULL, 10));
        } else if (is(*word, "serve")) {
            serve();
        } else {
            return 1;
        }
    }
    return 0;
}

// NOLINTEND(clang-analyzer-optin.taint.GenericTaint,clang-analyzer-security.ArrayBound)
