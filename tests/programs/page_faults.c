/* `heavy` touches three times as many new pages as `light`. */
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#define TOUCHER(name, pages)                                                                       \
    __attribute__((noinline)) void name(size_t page)                                               \
    {                                                                                              \
        volatile char *memory =                                                                    \
            mmap(NULL, (pages) * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);            \
        for (size_t i = 0; i < (pages); i++)                                                       \
            memory[i * page] = 1;                                                                  \
        munmap((void *)memory, (pages) * page);                                                    \
    }

TOUCHER(heavy, 93)
TOUCHER(light, 31)

int main(void)
{
    size_t page = (size_t)getpagesize();
    for (int i = 0; i < 1000; i++) {
        heavy(page);
        light(page);
    }
    return 0;
}
