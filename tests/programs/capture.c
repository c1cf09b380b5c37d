/* Linked with frames.c, it takes samples as perf would, where perf can't run: under qemu-user.
 *
 * Each is a line of JSON: the registers in perf's order, the stack, the callers that libgcc finds,
 * and the code that a signal handler returns to. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/time.h>
#include <ucontext.h>

enum { SAMPLES = 400 };

extern long turns;
extern char **environ;

static void print_numbers(const uintptr_t *numbers, int count)
{
    for (int i = 0; i < count; i++)
        printf("%s%ju", i ? "," : "[", (uintmax_t)numbers[i]);
    printf("],");
}

static void print_bytes(const unsigned char *at, const unsigned char *end, const char *after)
{
    putchar('"');
    for (; at < end; at++)
        putchar_unlocked("0123456789abcdef"[*at >> 4]),
            putchar_unlocked("0123456789abcdef"[*at & 15]);
    printf("\"%s", after);
}

static void wait_for_next(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300}, NULL);
}

/* gcc's rules for the last instructions of a realigned frame are wrong, and can crash libgcc. */
static sigjmp_buf recovery;

static void recover(int number)
{
    siglongjmp(recovery, number);
}

#ifdef __x86_64__
__attribute__((force_align_arg_pointer)) /* which qemu 7 fails to align */
#endif
static void take_sample(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    static int taken;
    const mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
#if defined __x86_64__
    const uintptr_t *g = (const uintptr_t *)saved->gregs;
    uintptr_t registers[] = {g[REG_RAX], g[REG_RBX], g[REG_RCX], g[REG_RDX], g[REG_RSI],
                             g[REG_RDI], g[REG_RBP], g[REG_RSP], g[REG_RIP], [16] = g[REG_R8],
                             g[REG_R9],  g[REG_R10], g[REG_R11], g[REG_R12], g[REG_R13],
                             g[REG_R14], g[REG_R15]};
    enum { COUNT = 24, SP = 7 };
#elif defined __i386__
    const greg_t *g = saved->gregs;
    uintptr_t registers[] = {g[REG_EAX], g[REG_EBX], g[REG_ECX], g[REG_EDX], g[REG_ESI],
                             g[REG_EDI], g[REG_EBP], g[REG_ESP], g[REG_EIP]};
    enum { COUNT = 9, SP = 7 };
#elif defined __aarch64__
    const uintptr_t *registers = (const uintptr_t *)saved->regs; /* then sp and pc */
    enum { COUNT = 33, SP = 31 };
#else
    const uintptr_t *registers = saved->__gregs;
    enum { COUNT = 32, SP = 2 };
#endif
    void *callers[100];
    if (sigsetjmp(recovery, 1))
        return wait_for_next();
    int depth = backtrace(callers, 100);
    printf("[");
    print_numbers(registers, COUNT);
    print_numbers((uintptr_t *)callers + 1, depth - 1);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the register is an address. */
    print_bytes((unsigned char *)registers[SP], (unsigned char *)environ, ",");
    print_bytes(callers[1], (unsigned char *)callers[1] + 8, "]\n");
    if (++taken < SAMPLES)
        wait_for_next();
    else
        turns = 0;
}

__attribute__((constructor)) static void start(void)
{
    void *first;
    backtrace(&first, 1); /* Its first call allocates, which a handler must not do. */
    putchar(' ');
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    signal(SIGSEGV, recover);
    sigaction(SIGALRM, &action, NULL);
    wait_for_next();
}
