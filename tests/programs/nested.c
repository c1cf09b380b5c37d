/* Tests find its lines by their comments, and its instructions by their constants. */
volatile unsigned sink;

__attribute__((noinline)) void note(unsigned value)
{
    sink = value;
}

__attribute__((noinline)) void rarely(void)
{
    sink = 0;
}

static inline __attribute__((always_inline)) unsigned mix(unsigned state)
{
    return state * 0x1111; /* mix */
}

__attribute__((noinline)) unsigned sweep(int rows, int columns)
{
    sink = 0x3333;
    for (int i = 0; i < rows; i++) {        /* outer */
        for (int j = 0; j < columns; j++) { /* inner */
            sink = mix(sink);               /* call of mix */
            if (sink == 7)
                rarely();
        }
        note(sink); /* call of note */
    }
    return sink;
}

__attribute__((noinline)) void flip(int *values, int count)
{
    for (int i = 0; i < count; i++) /* vector */
        values[i] ^= 0x4444;
}

int main(void)
{
    return 0;
}
