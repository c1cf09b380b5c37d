/* The samples of `perf record --off-cpu`, which a BPF program makes. Each is a sleep, or a sum of
 * sleeps with one stack, and its period is in nanoseconds. */
#pragma once

#include "perfdata/samples.h"

/* perf writes the sums when it stops, with made-up times from this one on. */
#define OFF_CPU_SUM_TIME (UINT64_MAX << 32)

/* Corrects a decoded sample of a bpf-output event, and its tail's chain, if it is such a sample. */
bool off_cpu_decode(Task *task, const Event *event, Sample *sample, SampleTail *tail,
                    uint64_t offset);

/* Some versions of perf write a sleeper's tid and pid the wrong way round. The recording's threads
 * tell which is which, so this is for after the first pass. */
static inline void off_cpu_order_ids(const Events *events, Sample *sample)
{
    uint32_t pid = sample->pid;
    uint32_t tid = sample->tid;
    if (pid != tid && events->list.items[sample->event].is_bpf_output &&
        !sideband_has_thread(&events->sideband, pid, tid) &&
        sideband_has_thread(&events->sideband, tid, pid)) { // NOLINT(*-suspicious-call-argument)
        sample->pid = tid;
        sample->tid = pid;
    }
}
