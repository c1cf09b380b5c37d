/* The hot loop is two levels of inlining deep in `main`. Tests find lines by their comments. */
static inline __attribute__((always_inline)) unsigned long step(unsigned long state)
{
    return state * state + (state >> 7); /* in step */
}

static inline __attribute__((always_inline)) unsigned long churn(unsigned long state, long rounds)
{
    for (long i = 0; i < rounds; i++) {
        state = step(state); /* in churn */
        __asm__ volatile("" : "+r"(state));
    }
    return state;
}

int main(int argc, char **argv)
{
    (void)argv;
    return churn((unsigned long)argc + 2, 50000000L * argc) == 1; /* in main */
}
