/* Functions whose cost is known: each call takes time in proportion to its argument. */
#pragma once

#define SPINNER(name, salt)                                                                        \
    __attribute__((noinline)) unsigned long name(unsigned long rounds)                             \
    {                                                                                              \
        unsigned long state = (salt);                                                              \
        for (unsigned long i = 0; i < rounds; i++) {                                               \
            state = state * state + i;                                                             \
            __asm__ volatile("" : "+r"(state));                                                    \
        }                                                                                          \
        return state;                                                                              \
    }
