#include "base/sigbus.h"

#include "base/mapping.h"

#include <errno.h>
#include <signal.h>

/* A handler that is set after ours remembers ours, to pass signals to or to put back later. If the
 * same function of ours then went in front of it, the two would call each other for ever. So each
 * handler that we displace gets a function of its own, which always passes signals on to it. */
enum { MAX_DISPLACED = 6 };

static struct sigaction displaced[MAX_DISPLACED];
static size_t displaced_count;
static atomic_flag is_installing = ATOMIC_FLAG_INIT;

static void pass_on(const struct sigaction *next, siginfo_t *info, void *context)
{
    bool was_sent = info->si_code <= 0; /* by kill or raise, and not by a fault */
    if (next->sa_handler == SIG_IGN && was_sent)
        return;
    bool is_function = next->sa_handler != SIG_IGN && next->sa_handler != SIG_DFL;
    if (!is_function || (unsigned)next->sa_flags & SA_RESETHAND)
        signal(SIGBUS, SIG_DFL);
    if (is_function && next->sa_flags & SA_SIGINFO)
        next->sa_sigaction(SIGBUS, info, context);
    else if (is_function)
        next->sa_handler(SIGBUS);
    else
        raise(SIGBUS);
}

#define DEFINE_HANDLER(index)                                                                      \
    static void handler_##index(int number, siginfo_t *info, void *context)                        \
    {                                                                                              \
        (void)number;                                                                              \
        int saved_errno = errno;                                                                   \
        if (info->si_code != BUS_ADRERR || !mapping_replace_with_zeros(info->si_addr))             \
            pass_on(&displaced[index], info, context);                                             \
        errno = saved_errno;                                                                       \
    }

DEFINE_HANDLER(0)
DEFINE_HANDLER(1)
DEFINE_HANDLER(2)
DEFINE_HANDLER(3)
DEFINE_HANDLER(4)
DEFINE_HANDLER(5)

static void (*const HANDLERS[MAX_DISPLACED])(int, siginfo_t *, void *) = {
    handler_0, handler_1, handler_2, handler_3, handler_4, handler_5};

static void displace(const struct sigaction *current)
{
    size_t index = 0;
    while (index < displaced_count && displaced[index].sa_handler != current->sa_handler)
        index++;
    if (index == MAX_DISPLACED)
        return;
    if (index == displaced_count)
        displaced[displaced_count++] = *current;
    struct sigaction ours = {.sa_sigaction = HANDLERS[index],
                             .sa_mask = current->sa_mask,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    sigaction(SIGBUS, &ours, NULL);
}

void sigbus_install_handler(void)
{
    /* A fault while the signal is blocked kills the process, whatever its handler. */
    sigset_t only_sigbus;
    sigemptyset(&only_sigbus);
    sigaddset(&only_sigbus, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &only_sigbus, NULL);

    struct sigaction current;
    sigaction(SIGBUS, NULL, &current);
    for (size_t i = 0; i < MAX_DISPLACED; i++)
        if (current.sa_sigaction == HANDLERS[i])
            return;
    if (atomic_flag_test_and_set(&is_installing))
        return; /* Another thread is doing it. */
    displace(&current);
    atomic_flag_clear(&is_installing);
}
