/* Spends its time in the kernel or, with an argument, in the vdso. */
#include <sys/stat.h>
#include <time.h>

int main(int argc, char **argv)
{
    struct stat status;
    struct timespec now;
    for (int i = 0; argc == 1 && i < 100000; i++)
        stat(argv[0], &status);
    for (int i = 0; argc > 1 && i < 3000000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
    return 0;
}
