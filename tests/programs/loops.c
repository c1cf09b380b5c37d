/* Loops with known answers. `LOOP n` marks a loop's line, at depth n. There are no others. */
#define KEEP __attribute__((noinline))

int step(int);
void note(int);
void give_up(int) __attribute__((noreturn));
void abort(void);

KEEP int no_loop(int a, int b)
{
    if (__builtin_expect(a > 100, 0))
        b = step(b);
    if (b < 0)
        give_up(b);
    if (__builtin_expect(b == 77, 0))
        a = step(a + 3);
    if (a == 5)
        give_up(a + 1);
    if (step(a) == 9)
        abort();
    return step(a + b) + 1;
}

KEEP void add(int *restrict a, const int *restrict b, int n)
{
    for (int i = 0; i < n; i++) /* LOOP 1 */
        a[i] += b[i];
}

KEEP void may_overlap(int *a, const int *b, int n)
{
    for (int i = 0; i < n; i++) { /* LOOP 1 */
        int twice = b[i] * 2;
        a[i] = twice + 1;
    }
}

KEEP double scalar_floats(const double *a, double x, int n)
{
    for (int i = 0; i < n; i++) /* LOOP 1 */
        x = -__builtin_fabs(x) / a[i] + i;
    return x;
}

KEEP void nested(int n, int m)
{
    for (int i = 0; i < n; i++) { /* LOOP 1 */
        note(i);
        for (int j = 0; j < m; j++) { /* LOOP 2 */
            note(j);
            for (int k = 0; k < j; k++) /* LOOP 3 */
                step(k);
        }
    }
}

KEEP int one_after_another(int n)
{
    while (step(n) > 0) /* LOOP 1 */
        note(n++);
    do {
        note(n--);
    } while (step(n)); /* LOOP 1 */
    return n;
}

KEEP int many_ways_round(const int *a, int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++) { /* LOOP 1 */
        if (a[i] < 0)
            continue;
        if (__builtin_expect(a[i] == 13, 0))
            sum = step(sum);
        if (sum == 99)
            break;
        if (sum < -5)
            give_up(sum);
        sum += a[i];
    }
    return sum;
}

/* clang-format off */
#define CASES(x, k)                                                                                \
    case 0: x = step(x + k); break;                                                                \
    case 1: x = step(x) * 3 * k; break;                                                            \
    case 2: note(x ^ k); break;                                                                    \
    case 3: x -= step(k); break;                                                                   \
    case 4: x ^= step(x - k); break;                                                               \
    case 5: x = step(step(x)) + k; break;                                                          \
    case 6: x |= step(7 * k); break;                                                               \
    case 7: x &= step(9 * k); break;
/* clang-format on */

/* NOLINTBEGIN(bugprone-*-paths,bugprone-switch-*): a default would change the jumps. */
KEEP int two_switches(int a, int b, int x)
{
    switch (a) {
        CASES(x, 2)
    }
    note(x);
    switch (b) {
        CASES(x, 5)
    }
    return step(x) + 1;
}

KEEP int switch_in_loop(const int *code, int n, int x)
{
    for (int i = 0; i < n; i++) { /* LOOP 1 */
        switch (code[i]) {
            CASES(x, 3)
        }
    }
    switch (step(x)) {
        CASES(x, 11)
    }
    return step(x) + 1;
}

KEEP int tail_calls(int (**table)(int), int x)
{
    /* clang-format off */
    switch (x) {
    case 0: return table[3](x + 9);
    case 1: return table[1](7);
    case 2: return table[8](x * 77);
    case 3: return table[2](-4);
    case 4: return table[5](1);
    case 5: return table[0](55);
    case 6: return 12;
    case 7: return table[6](99);
    }
    /* clang-format on */
    return table[4](x);
}

static inline __attribute__((always_inline)) int mix(int x)
{
    return step(x * 31) ^ (x >> 3);
}

static inline __attribute__((always_inline)) int mix_all(const int *a, int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++) /* LOOP 1 */
        sum += mix(a[i]);
    return sum;
}

KEEP int inlined_twice(const int *a, const int *b, int n)
{
    int first = mix_all(a, n);
    return first * mix_all(b, first);
}

/* The loops from here on have no statement of their own. */

KEEP int two_entries(int x)
{
    if (step(x))
        goto second;
first:
    x += step(x);
second:
    if (step(x * 3) > 4)
        goto first;
    return x;
}

KEEP int threaded(const unsigned char *code, int x)
{
    static void *const handlers[] = {&&call, &&tell, &&divide, &&stop};
    goto *handlers[*code++];
call:
    x = step(x);
    goto *handlers[*code++];
tell:
    note(x);
    goto *handlers[*code++];
divide:
    x = 1000 / x;
    goto *handlers[*code++];
stop:
    return x;
}
/* NOLINTEND(bugprone-*-paths,bugprone-switch-*) */
