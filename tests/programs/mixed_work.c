/* A small benchmark: a loop that can be vectorized, a sort, copies, and a chain of multiplications.
 * SALT sets the mix. */
#include "spin.h"

#include <stdlib.h>
#include <string.h>

#ifndef SALT
#define SALT 0
#endif
#define SIZE 4096

static float input[SIZE], output[SIZE];
static unsigned keys[SIZE];
static char from[1 << 16], to[1 << 16];

SPINNER(churn, SALT)

static inline void scale(float factor)
{
    for (int i = 0; i < SIZE; i++)
        output[i] += factor * input[i];
}

__attribute__((noinline)) static void filter(int rounds)
{
    for (int round = 0; round < rounds; round++)
        scale((float)round);
}

static int by_value(const void *a, const void *b)
{
    unsigned left = *(const unsigned *)a, right = *(const unsigned *)b;
    return (left > right) - (left < right);
}

int main(int argc, char **argv)
{
    for (unsigned turn = 0; turn < 40; turn++) {
        filter(500 + 100 * (SALT % 7) + argc);
        for (unsigned i = 0; i < SIZE; i++)
            keys[i] = (i + turn) * 2654435761U;
        qsort(keys, SIZE, sizeof *keys, by_value);
        for (int i = 0; i < 100 + 50 * (SALT % 3); i++) {
            memcpy(to, from, sizeof to - (size_t)argc);
            __asm__ volatile("" : : "r"(to), "r"(from), "r"(input), "r"(output) : "memory");
        }
        churn(200000 + 100000 * (SALT % 5));
    }
    return argv[0] == NULL;
}
