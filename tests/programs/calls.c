/* Reaches `leaf` by several routes. The last ends in a call that never returns, so its return
 * address is the first byte of `after_last_call`. */
#include <stdlib.h>

#define KEPT __attribute__((noinline))

static volatile unsigned long sink;

KEPT void leaf(unsigned long rounds)
{
    for (unsigned long i = 0; i < rounds; i++)
        sink += i;
}

KEPT void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    leaf(10000000);
}

KEPT __attribute__((noreturn)) void finish(void)
{
    leaf(30000000);
    exit(0);
}

KEPT void last_call(void)
{
    finish();
}

KEPT void after_last_call(void)
{
    sink = 0;
}

int main(void)
{
    recurse(2);
    last_call();
}
