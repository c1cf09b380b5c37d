/* A model of random sampling: points fall along a stream as a Poisson process. */
#include "cperf.h"

#include <math.h>

/* SplitMix64, whose state is any number. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* Distances aren't rounded, which would bias small intervals. */
static double next_distance(const cperf_sampler *sampler)
{
    double uniform = (double)((next_random(sampler->random) >> 11) + 1) * 0x1p-53;
    return -log(uniform) * (double)sampler->interval;
}

cperf_sampler cperf_sampler_create(uint64_t interval, uint64_t *random)
{
    cperf_sampler sampler = {interval, .random = random};
    sampler.distance = next_distance(&sampler);
    return sampler;
}

uint64_t cperf_sampler_sample(cperf_sampler *sampler, uint64_t size)
{
    if (size >= sampler->interval)
        return size;
    uint64_t estimate = 0;
    sampler->distance -= (double)size;
    while (sampler->distance < 0) {
        estimate += sampler->interval;
        sampler->distance += next_distance(sampler);
    }
    return estimate;
}
