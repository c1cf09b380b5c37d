/* The program behind examples/demo.data. It uses no C library, so its binary is all our own. */

enum { LIMIT = 300000, TABLE_SIZE = 1 << 22 };

static unsigned char is_composite[TABLE_SIZE];

static inline unsigned long next_term(unsigned long term)
{
    return term % 2 ? 3 * term + 1 : term / 2;
}

__attribute__((noinline)) unsigned collatz_steps(unsigned long term)
{
    unsigned steps = 0;
    for (; term != 1; steps++)
        term = next_term(term);
    return steps;
}

__attribute__((noinline)) unsigned longest_collatz(void)
{
    unsigned longest = 0;
    for (unsigned long start = 1; start < LIMIT; start++) {
        unsigned steps = collatz_steps(start);
        longest = steps > longest ? steps : longest;
    }
    return longest;
}

__attribute__((noinline)) unsigned count_primes(void)
{
    unsigned count = 0;
    for (unsigned long n = 2; n < TABLE_SIZE; n++) {
        if (is_composite[n])
            continue;
        count++;
        for (unsigned long multiple = n * n; multiple < TABLE_SIZE; multiple += n)
            is_composite[multiple] = 1;
    }
    return count;
}

__attribute__((noinline)) unsigned sum_of_gcds(void)
{
    unsigned sum = 0;
    for (unsigned n = 1; n < LIMIT; n++) {
        unsigned a = n;
        for (unsigned b = 832040, rest; b; a = b, b = rest)
            rest = a % b;
        sum += a;
    }
    return sum;
}

void start(void)
{
    unsigned answers = longest_collatz() + count_primes() + sum_of_gcds();
    __asm__ volatile("syscall" : : "a"(60), "D"(answers == 0)); /* exit */
}
