/* Mixes tracks of sound, and takes a checksum of the result. */
#include <stdlib.h>

#define FRAMES 2048

static float track[FRAMES], output[FRAMES];

static inline void add_scaled(float gain)
{
    for (int i = 0; i < FRAMES; i++)
        output[i] += gain * track[i];
}

__attribute__((noinline)) static void mix(int tracks)
{
    for (int i = 0; i < tracks; i++)
        add_scaled(1.0F / (float)(i + 1));
}

__attribute__((noinline)) static unsigned checksum(unsigned sum)
{
    for (int i = 0; i < FRAMES; i++)
        sum = (sum ^ (unsigned)output[i]) * 16777619U;
    return sum;
}

int main(int argc, char **argv)
{
    long blocks = 1000 * (argc > 1 ? strtol(argv[1], NULL, 10) : 20);
    unsigned sum = 1;
    for (long i = 0; i < blocks; i++) {
        track[i % FRAMES] = (float)(sum % 7);
        mix(16 + argc);
        sum = checksum(sum);
    }
    return sum == 1;
}
