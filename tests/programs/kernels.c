/* Three loops whose speed the optimizer can't change. At -O3, `scaled` becomes a clone. */
#include "spin.h"

#ifndef EXTRA_PERCENT
#define EXTRA_PERCENT 0
#endif

SPINNER(steady, 3)
SPINNER(slowed, 5)

static __attribute__((noinline)) unsigned long scaled(unsigned long rounds, unsigned long salt)
{
    for (unsigned long i = 0; i < rounds; i++) {
        salt = salt * salt + i;
        __asm__ volatile("" : "+r"(salt));
    }
    return salt;
}

int main(void)
{
    for (unsigned long turn = 0; turn < 100; turn++) {
        steady(400000);
        slowed(1000000 + 10000 * EXTRA_PERCENT);
        scaled(400000, turn);
    }
    return 0;
}
