/* Loops whose iterations are known, for stepper.c. */
#include <signal.h>
#include <stdlib.h>

#ifdef __clang__
#define ALONE __attribute__((noinline))
#else
#define ALONE __attribute__((noinline, noclone))
#endif

static volatile int sink;

ALONE void leaf(int i)
{
    sink = i;
}

ALONE void brief(int count)
{
    for (int i = 0; i < count; i++)
        sink += i;
}

ALONE void lengthy(int count)
{
    for (int i = 0; i < count; i++)
        sink ^= i;
    sink /= count;
}

ALONE void choosy(int count)
{
    for (int i = 0; i < count; i++)
        if (i % 4 == 0)
            sink = i;
}

ALONE void calling(int count)
{
    leaf(0);
    for (int i = 0; i < count; i++)
        leaf(i);
}

ALONE void nested(int outer, int inner)
{
    for (int i = 0; i < outer; i++)
        for (int j = 0; j < inner; j++)
            sink -= j;
}

ALONE void recursive(int depth, int count)
{
    for (int i = 0; i < count; i++) {
        if (depth)
            recursive(depth - 1, count);
        sink = i;
    }
}

int main(int count, char **words)
{
    int length = count > 1 ? (int)strtol(words[1], NULL, 10) : 200;
    raise(SIGSTOP);
    for (int round = 0; round < 4; round++) {
        brief(3 + 2 * round);
        lengthy(length);
        choosy(48);
        calling(20);
        nested(6, 12);
        recursive(2, 3);
    }
    raise(SIGSTOP);
}
