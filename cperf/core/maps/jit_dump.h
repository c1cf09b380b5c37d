/* A jitdump: the file in which a JIT compiler logs the name, time and code of all that it makes.
 * perf's Documentation/jitdump-specification.txt has the format. */
#pragma once

#include "base/overlay.h"
#include "elf/elf.h"

enum { MAX_JIT_LOADS = 1 << 24 };

/* An address names one function of a binary. So code that shared its place in memory with other
 * code is given an address from here on, above any that a process has. */
#define FIRST_INVENTED_ADDRESS ((uint64_t)1 << 48)

/* A function's arrival at a place in memory. */
typedef struct {
    uint64_t time;
    uint64_t start;
    uint64_t size;
    uint64_t address; /* in the profile: `start`, or an invented one */
    uint64_t name_at; /* offsets into the file */
    uint64_t code_at;
    uint32_t frames_size; /* of the .eh_frame that came before it, if one did */
    uint64_t frames_at;
} JitLoad;

/* The .eh_frame of one load. */
typedef struct {
    uint64_t address; /* the load's */
    uint64_t size;
    Cursor bytes;
} JitFrames;

typedef struct JitDump {
    struct {
        const JitLoad *items;
        size_t size;
    } loads; /* in order of time */
    struct {
        const JitFrames *items;
        size_t size;
    } frames; /* in order of address */
    Overlay overlay;
    Target target;
    bool is_timed; /* by the clock of the samples */
} JitDump;

/* Reads the records that are whole, since a process can be killed in the middle of one. The result
 * lives in the arena. A CPERF_ERROR_FORMAT's message continues a sentence that starts with the
 * file's name. */
bool jit_dump_parse(Task *task, Cursor file, bool samples_are_monotonic, Arena *arena,
                    JitDump *dump);

/* An answer, with the addresses and times (all inclusive) for which it holds. */
typedef struct {
    const JitLoad *load; /* NULL if none is known */
    uint64_t first;
    uint64_t last;
    uint64_t from;
    uint64_t until;
} JitHit;

/* What was at an address. Without times, that is known only where nothing else ever was. */
JitHit jit_dump_find(const JitDump *dump, uint64_t address, uint64_t time);
