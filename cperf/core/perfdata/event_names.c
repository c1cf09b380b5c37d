/* Events' names: as the recording stores them, or else as `perf record -e` would take them. */
#include "perfdata/events.h"

#include <inttypes.h>

static const char *const HARDWARE[] = {
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
};
static const char *const SOFTWARE[] = {
    "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
    "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
    "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
};
static const char *const CACHES[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const CACHE_RESULTS[][2] = {
    {"loads", "load-misses"},
    {"stores", "store-misses"},
    {"prefetches", "prefetch-misses"},
};

static const char *derive_name(Task *task, Arena *arena, const Event *event)
{
    uint64_t config = event->config;
    uint32_t generic = (uint32_t)config; /* On hybrid CPUs, the high half chooses the PMU. */
    uint32_t cache = generic & 0xff;
    uint32_t access = generic >> 8 & 0xff;
    uint32_t misses = generic >> 16;
    if (event->type == TYPE_HARDWARE && generic < COUNT_OF(HARDWARE))
        return HARDWARE[generic];
    if (event->type == TYPE_SOFTWARE && config < COUNT_OF(SOFTWARE))
        return SOFTWARE[config];
    if (event->type == TYPE_CACHE && cache < COUNT_OF(CACHES) && access < COUNT_OF(CACHE_RESULTS) &&
        misses < 2)
        return arena_format(task, arena, "%s-%s", CACHES[cache], CACHE_RESULTS[access][misses]);
    if (event->type == TYPE_TRACEPOINT)
        return arena_format(task, arena, "tracepoint-%" PRIu64, config);
    if (event->type == TYPE_RAW)
        return arena_format(task, arena, "r%" PRIx64, config);
    return arena_format(task, arena, "pmu-%" PRIu32 "/config=0x%" PRIx64 "/", event->type, config);
}

bool events_set_name(Task *task, Events *events, Event *event, const char *name)
{
    if (event && *name)
        TRY(event->name = arena_string(task, &events->names, name));
    return true;
}

bool events_finish_names(Task *task, Events *events)
{
    CLEANUP(table_destroy) Table taken = TABLE_OF(StringEntry);
    FOR_EACH (event, events->list) {
        const char *name = event->name ? event->name : derive_name(task, &events->names, event);
        TRY(name && (event->name = table_unique_name(task, &taken, &events->names, name, "#")));
    }
    return true;
}
