/* Frames of every shape, each taking a while. The argument is how many turns to run. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* Both kinds of table, so that a test can take one away. */
__asm__(".cfi_sections .eh_frame, .debug_frame");

static volatile long sink;
long turns;

APART static void leaf(int rounds)
{
    for (int i = 0; i < rounds; i++)
        sink += i;
}

/* Much of its time is in its prologue and epilogue. */
APART static long recurse(long depth, long a, long b)
{
    if (depth == 0)
        return leaf(2), a;
    long first = recurse(depth - 1, b, a + 1);
    return recurse(depth - 1, first, b) ^ first ^ a ^ b;
}

APART static void with_alloca(int size)
{
    char *room = alloca(size);
    KEEP(room);
    leaf(10000);
    KEEP(room);
}

APART static void realigned(int size)
{
    _Alignas(128) char aligned[200];
    char varying[size];
    KEEP(aligned);
    KEEP(varying);
    with_alloca(size * 3);
    KEEP(aligned);
}

APART static int order(const void *a, const void *b)
{
    leaf(5);
    return *(const int *)a - *(const int *)b;
}

APART static void through_libc(void)
{
    int numbers[100];
    for (int i = 0; i < 100; i++)
        numbers[i] = i * 37 % 101;
    qsort(numbers, 100, sizeof *numbers, order);
    struct timespec now;
    for (int i = 0; i < 100; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
    for (int i = 0; i < 2000; i++)
        sink += (labs)(sink);
}

APART static void handler(int number)
{
    leaf(10000);
    sink += number;
}

APART static void interrupted(void)
{
    raise(SIGUSR1);
    sink++;
}

APART static void *work(void *argument)
{
    for (long turn = 0; turn < *(volatile long *)&turns; turn++) {
        sink += recurse(10, turn, 1);
        realigned((int)(100 + turn % 50));
        through_libc();
        interrupted();
    }
    return argument;
}

int main(int count, char **arguments)
{
    turns = strtol(arguments[1], NULL, 10);
    signal(SIGUSR1, handler);
    pthread_t thread;
    if (count > 2 && pthread_create(&thread, NULL, work, NULL) == 0)
        pthread_join(thread, NULL);
    return work(NULL) != NULL;
}
