/* cperf's core: from a perf.data recording to counts per function and per instruction.
 *
 * Call cperf_create, then cperf_read once, then look at the result. The core has no global state:
 * any number of threads may work at once, each on its own profile. Everything that a profile hands
 * out belongs to it, and stays where it is until cperf_destroy. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef struct cperf_profile cperf_profile;
typedef struct cperf_cache cperf_cache;

/* Errors: a call that returns false or NULL has filled in its cperf_error. */

typedef enum {
    CPERF_ERROR_MEMORY,
    CPERF_ERROR_SYSTEM,   /* with system_error, and path where one is to blame */
    CPERF_ERROR_ARGUMENT, /* an option makes no sense */
    CPERF_ERROR_FORMAT,   /* with offset */
    CPERF_ERROR_TOOL,
    CPERF_ERROR_STOPPED, /* by one of the caller's callbacks */
} cperf_error_kind;

typedef struct {
    cperf_error_kind kind;
    int system_error;
    uint64_t offset;
    char message[4096];
    char path[4096];
} cperf_error;

/* Inputs */

/* A sample counts if it passes every test that is set. An empty list is no test. */
typedef struct {
    const uint32_t *pids;
    size_t pid_count;
    const uint32_t *tids;
    size_t tid_count;
    const char *const *comms; /* the thread's name at the time of the sample */
    size_t comm_count;
    bool by_time;
    uint64_t start; /* in nanoseconds from the first sample */
    uint64_t end;   /* exclusive */
} cperf_filter;

typedef struct {
    const char *root;    /* the binary cache root; NULL or "" for none */
    const char *nm;      /* a command line; NULL or "nm" lets cperf choose */
    const char *objdump; /* likewise */
    const char *const *debug_dirs;
    size_t debug_dir_count;
    const char *vmlinux;
    const char *kallsyms;
    cperf_filter filter; /* what it points to must last until cperf_read returns */
    cperf_cache *cache;  /* NULL, or one that lasts as long */
    bool shares_tools;   /* with other threads that use the cache, to start fewer */
    bool stacks;
    bool stacks_by_period; /* Stacks are one call deep, and split so that all periods are equal. */
    bool mangled;          /* Leave names as the symbol table has them. */
    bool partial;          /* read what is whole of a damaged recording */
    bool hot_only; /* do only what cperf_hot_functions needs; the other functions are left out */
} cperf_options;

/* A recording comes from `read` if that is set, else from `path` if that is set, else from `fd`. */
typedef struct {
    const char *name; /* for messages */
    const char *path;
    int fd; /* stays open */
    /* Returns how many bytes it stored: 0 at the end, or -1 to stop the work. */
    ptrdiff_t (*read)(void *context, void *buffer, size_t size);
    void *context;
} cperf_source;

/* Any of these may be NULL. */
typedef struct {
    /* Called every few hundredths of a second, and as each stage ends. `total` is 0 if it isn't
     * known. Returning false stops the work. */
    bool (*progress)(void *context, const char *stage, uint64_t done, uint64_t total);
    void (*warn)(void *context, const char *message);
    void (*log)(void *context, const char *line); /* the only one that other threads call */
    /* With hot_only: a time to get ready for at least about this many instructions, while the tools
     * are at work. It is called at most once. Returning false stops the work. */
    bool (*get_ready)(void *context, size_t instructions);
    void *context;
} cperf_hooks;

/* Results */

typedef struct {
    uint32_t event; /* an index for cperf_event_name */
    uint64_t samples;
    uint64_t period;
} cperf_count;

/* One count for each event that has samples here, in the events' order. */
typedef struct {
    const cperf_count *items;
    size_t size;
} cperf_counts;

typedef struct {
    const char *function; /* NULL if unknown */
    const char *file;
    uint32_t line;
} cperf_frame;

typedef struct {
    uint64_t address;
    const char *text; /* NULL where the code can't be shown */
    cperf_counts counts;
    const cperf_frame *frames; /* after cperf_find_sources: the inline chain, innermost first */
    size_t frame_count;
} cperf_instruction;

typedef struct {
    const char *name;
    const char *path;     /* as recorded */
    const char *build_id; /* in hex, or NULL */
    const char *problem;  /* why names are missing and what would cure it, or NULL */
    cperf_counts counts;
} cperf_binary;

typedef struct {
    const char *name;
    size_t binary; /* an index for cperf_binary_at */
    uint64_t address;
    uint64_t size;
    const char *symbol; /* as the symbol table has it; NULL if that is `name` */
    const char *unit;   /* its source file, if it is static and others have its name; else NULL */
    cperf_counts counts;
    const cperf_instruction *hits; /* the sampled addresses, in order, with no text */
    size_t hit_count;
    const cperf_instruction *instructions; /* NULL until cperf_list */
    size_t instruction_count;
} cperf_function;

typedef struct {
    const char *name; /* no two are the same */
    const cperf_function *function;
} cperf_hot_function;

typedef struct {
    int32_t pid; /* -1 if it wasn't recorded */
    int32_t tid;
    const char *comm; /* at its last sample; NULL if it wasn't recorded */
    cperf_counts counts;
} cperf_thread;

/* A node of the tree of calls. Its caller comes before it. */
typedef struct {
    size_t caller; /* a node's index, or SIZE_MAX */
    size_t function;
} cperf_call;

typedef struct {
    size_t call; /* the innermost */
    cperf_counts counts;
} cperf_stack;

/* Pointers are NULL where there is nothing. */
typedef struct {
    const char *main; /* the ELF file, kallsyms or JIT map */
    const char *debug;
    const void *bytes; /* in place of `main`, for this process's vdso */
    size_t size;
    bool has_recorded_id;
    const char *place; /* below a root, if neither its path nor its id would lead to it there */
} cperf_files;

/* Strings are NULL where they weren't recorded. */
typedef struct {
    const char *const *command;
    size_t command_size;
    const char *hostname;
    const char *arch;
    const char *os_release;
    const char *cpu;
} cperf_machine;

/* Keeps the symbol tables that were used last, for profiles with the same options to share, from
 * any threads. */
cperf_cache *cperf_cache_create(cperf_error *error);
void cperf_cache_destroy(cperf_cache *cache);

/* Copies the options and the process's environment, which must not change during this call. */
cperf_profile *cperf_create(const cperf_options *options, cperf_error *error);
void cperf_destroy(cperf_profile *profile);

/* Counts the samples and names their functions. After a failure, only cperf_destroy is allowed. */
bool cperf_read(cperf_profile *profile, const cperf_source *source, const cperf_hooks *hooks,
                cperf_error *error);

/* Every event of the recording has a name; those with samples appear in cperf_totals. */
const char *cperf_event_name(const cperf_profile *profile, size_t event);
cperf_counts cperf_totals(const cperf_profile *profile);
uint64_t cperf_lost(const cperf_profile *profile);
bool cperf_is_partial(const cperf_profile *profile);

cperf_machine cperf_recorded_machine(const cperf_profile *profile);
const cperf_thread *cperf_threads(const cperf_profile *profile, size_t *count);
const cperf_stack *cperf_stacks(const cperf_profile *profile, size_t *count);
const cperf_call *cperf_calls(const cperf_profile *profile);
/* Whether some samples' callers were left for the reader to unwind, which cperf doesn't do. */
bool cperf_needs_unwinding(const cperf_profile *profile);

/* Binaries, functions, threads and stacks come hottest first. Those that are only in stacks have no
 * counts. */
size_t cperf_binary_count(const cperf_profile *profile);
const cperf_binary *cperf_binary_at(const cperf_profile *profile, size_t index);
size_t cperf_function_count(const cperf_profile *profile);
const cperf_function *cperf_function_at(const cperf_profile *profile, size_t index);

/* A function with over this share of an event is hot. */
#define CPERF_HOT_SHARE 0.005

/* With hot_only: the hot functions whose code can be shown, listed. */
const cperf_hot_function *cperf_hot_functions(const cperf_profile *profile, size_t *count);

/* Fills in the instructions of the functions with these indexes. */
bool cperf_list(cperf_profile *profile, const size_t *functions, size_t count,
                const cperf_hooks *hooks, cperf_error *error);

/* Fills in the frames of these functions' hits, or of their instructions, which it lists first.
 * It runs addr2line once for each binary. */
bool cperf_find_sources(cperf_profile *profile, const size_t *functions, size_t count, bool of_hits,
                        const cperf_hooks *hooks, cperf_error *error);

/* Finds the files that a binary's names and code came from. */
bool cperf_find_files(cperf_profile *profile, size_t binary, cperf_files *files,
                      const cperf_hooks *hooks, cperf_error *error);

/* In place of cperf_read: prints the recording's header, attrs and decoded records. */
bool cperf_dump(cperf_profile *profile, const cperf_source *source, FILE *out,
                const cperf_hooks *hooks, cperf_error *error);

/* Labels */

typedef struct {
    const char *name;
    const char *binary_name;
    const char *binary_path;
    uint64_t address;
} cperf_named;

/* Gives each function a label that no other has, as cperf_hot_functions does. `take` is called for
 * those whose name won't do. If it returns false, the work stops. */
bool cperf_label(const cperf_named *functions, size_t count,
                 bool (*take)(void *context, size_t index, const char *label), void *context,
                 cperf_error *error);

/* Sampling */

#define CPERF_MAX_INTERVAL ((uint64_t)1 << 56)

typedef struct {
    uint64_t interval;
    double distance;  /* to the next point */
    uint64_t *random; /* the state of a random stream, first its seed; samplers may share one */
} cperf_sampler;

/* The interval is from 1 to CPERF_MAX_INTERVAL. */
cperf_sampler cperf_sampler_create(uint64_t interval, uint64_t *random);
/* The size, if it is at least the interval. Else the interval for each point that falls in it. */
uint64_t cperf_sampler_sample(cperf_sampler *sampler, uint64_t size);
