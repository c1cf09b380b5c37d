/* Copies `heavy` to anonymous memory at the same address, as programs that want huge pages for
 * their code do, and runs it there: once or, with an argument, for ever. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

extern char hot[] __asm__("__start_hot");
void heavy(void);

__attribute__((section("hot"), aligned(HUGE_PAGE), noinline)) void heavy(void)
{
    for (volatile long i = 0; i < 30000000; i++) {
    }
}

__asm__(".pushsection hot, \"ax\"; .subsection 1; .balign 2 << 20; .zero 8192; .popsection");

int main(int count, char **arguments)
{
    static char copy[HUGE_PAGE];
    (void)arguments;
    memcpy(copy, hot, HUGE_PAGE);
    if (mmap(hot, HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
        return 1;
    memcpy(hot, copy, HUGE_PAGE);
    if (mprotect(hot, HUGE_PAGE, PROT_READ | PROT_EXEC) != 0 || write(1, "\n", 1) != 1)
        return 1;
    for (;;) {
        heavy();
        if (count == 1)
            return 0;
    }
}
