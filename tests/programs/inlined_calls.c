/* Calls from inlined code, and from two lines. Tests find lines by their comments. */
volatile long sink;

/* NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): gcc builds this. */
__attribute__((noipa)) void leaf(void)
{
    sink++; /* in leaf */
}

static inline __attribute__((always_inline)) void inner(void)
{
    leaf(); /* in inner */
    sink += 2;
}

static inline __attribute__((always_inline)) void outer(void)
{
    inner(); /* in outer */
    sink += 3;
}

int main(void)
{
    outer(); /* in main */
    leaf();
    sink += 4;
    leaf();
    return 0;
}
