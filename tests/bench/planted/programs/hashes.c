// Hashes long and short keys with xxHash, which is compiled apart.
#include "xxhash.h"

#define JOB __attribute__((noinline))
unsigned char text[16384];
volatile unsigned long sink, length = sizeof text;

JOB void hash_small_keys(void)
{
    unsigned sum = 0;
    for (unsigned key = 0; key < 8000000; key++)
        sum += XXH32(&key, sizeof key, 0);
    sink = sum;
}

int main(void)
{
    for (int i = 0; i < 12000; i++)
        sink = XXH64(text, length, (XXH64_hash_t)i);
    for (int i = 0; i < 12000; i++)
        sink = XXH3_64bits(text, length);
    hash_small_keys();
}
