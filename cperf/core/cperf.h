/* cperf's core: from a perf.data recording to counts per function and per instruction.
 *
 * Call cperf_create, then cperf_read once, then look at the tables. The core has no global state:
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

/* A sample counts if it passes every test that is set. An empty list is no test. In names, * stands
 * for any text and ? for any byte. */
typedef struct {
    const uint32_t *pids;
    size_t pid_count;
    const uint32_t *tids;
    size_t tid_count;
    const char *const *comms; /* the thread's name at the time of the sample */
    size_t comm_count;
    const uint32_t *cpus;
    size_t cpu_count;
    const char *const *binaries; /* names or paths, of where the sample itself is */
    size_t binary_count;
    bool by_time;
    uint64_t start; /* in nanoseconds from the first sample */
    uint64_t end;   /* exclusive */
} cperf_filter;

/* How much of a recording to work out. All zeros is every function and thread, with no listings. */
typedef struct {
    double min_share; /* Leave out functions with no more than this of any event, unless it is 0. */
    bool needs_code;  /* Leave out functions whose code can't be shown. */
    bool lists_now;   /* List all functions, and keep nothing for cperf_list or cperf_find_units. */
    bool skips_threads; /* Don't count by thread. */
} cperf_scope;

/* A function with over this share of an event is hot. */
#define CPERF_HOT_SHARE 0.005

/* The scope of importPerf. */
#define CPERF_HOT_CODE ((cperf_scope){CPERF_HOT_SHARE, true, true, true})

typedef struct {
    cperf_scope scope;
    const char *root;    /* the binary cache root; NULL or "" for none */
    const char *nm;      /* a command line; NULL or "nm" lets cperf choose */
    const char *objdump; /* likewise */
    const char *const *debug_dirs;
    size_t debug_dir_count;
    const char *vmlinux;
    const char *kallsyms;
    bool debuginfod;     /* Fetch what is missing from the servers in DEBUGINFOD_URLS. */
    cperf_filter filter; /* what it points to must last until the last samples are read */
    cperf_cache *cache;  /* NULL, or one that lasts until cperf_read returns */
    bool shares_tools;   /* with other threads that use the cache, to start fewer */
    bool stacks;
    bool stacks_by_period; /* Stacks have no callers, and a count for each distinct period. */
    bool stacks_by_thread; /* Or else, stacks have a count for each pid and tid. */
    bool rows;             /* Keep the recording open for cperf_read_rows. */
    bool hides_kernel;     /* In rows, addresses that may be the kernel's are 0. */
    bool branches;         /* With a recording that has any, this makes the scope all functions. */
    bool mangled;          /* Leave names as the symbol table has them. */
    bool partial;          /* read what is whole of a damaged recording */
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
    void *context;
} cperf_hooks;

/* Results
 *
 * A location is an address in a function of a binary. Counts and stacks refer to locations, and
 * rows refer to each other by index. */

#define CPERF_TABLE(Row)                                                                           \
    struct {                                                                                       \
        __typeof__(Row) *items;                                                                    \
        size_t size;                                                                               \
        size_t capacity;                                                                           \
    }

typedef struct {
    uint32_t event;
    uint32_t row; /* in a table of counts: which location, thread or stack it is of */
    uint64_t samples;
    uint64_t period;
} cperf_count;

/* A sum: one count for each event that has samples, in the events' order. */
typedef struct {
    const cperf_count *items;
    size_t size;
} cperf_counts;

typedef CPERF_TABLE(cperf_count) cperf_count_table; /* in order of rows */

typedef struct {
    const char *name;
    const char *kind;     /* file, kernel, module, vdso, jit or unknown */
    const char *path;     /* as recorded */
    const char *build_id; /* in hex, or NULL */
    const char *problem;  /* why names are missing and what would cure it, or NULL */
    const char *arch;     /* its instruction set, or NULL if there is no file to tell */
    uint64_t built;       /* at the latest, in nanoseconds since 1970; 0 if it isn't known */
    cperf_counts counts;
} cperf_binary;

typedef struct {
    uint64_t address;
    const char *text;
} cperf_instruction;

typedef struct {
    const char *name;
    const char *kind;   /* symbol, nameless, stub or unknown */
    const char *symbol; /* as the symbol table has it; NULL if that is `name` */
    const char *unit; /* after cperf_find_units: its source file, if it is static with namesakes */
    uint32_t binary;
    bool has_code;
    uint64_t address;
    uint64_t size;
    const uint8_t *code; /* NULL where only the user's tools can see the file */
    cperf_counts counts;
    const cperf_instruction *instructions; /* after cperf_list, if it has code */
    size_t instruction_count;
} cperf_function;

/* A caller's address is one before its return address, and so inside its call. */
typedef struct {
    uint64_t address;
    uint32_t function;
} cperf_location;

typedef struct {
    int32_t pid; /* -1 if it wasn't recorded */
    int32_t tid;
    const char *comm; /* at its last sample; NULL if it wasn't recorded */
    cperf_counts counts;
} cperf_thread;

typedef struct {
    uint32_t depth;
    uint32_t truncated; /* 1 if its outer callers are missing */
} cperf_stack;

typedef struct {
    int32_t pid;
    int32_t tid;
} cperf_thread_ids;

/* One sample. What its event doesn't record is -1 if it is signed, and else 0. */
typedef struct {
    uint64_t time;
    uint64_t period;
    uint64_t ip;
    uint64_t data_address;
    uint64_t weight;
    int32_t pid;
    int32_t tid;
    int32_t cpu;
    uint32_t event; /* This and the rest are indexes into the tables. */
    uint32_t comm;
    uint32_t location;
    uint32_t stack;
} cperf_row;

typedef struct {
    uint64_t first_time;    /* of any sample, before the filter; UINT64_MAX if none has a time */
    uint64_t earliest_time; /* of a row that has a time, as near as is known */
    uint64_t last_time;     /* of a row. Any that are later have times that perf made up. */
    bool has_cpu;
    bool has_data_address;
    bool has_weight;
} cperf_row_facts;

typedef struct {
    uint32_t source; /* a location, like the next */
    uint32_t target;
    uint64_t count;
    uint64_t mispredicted;
    uint64_t cycles; /* the sum of those since the branch before */
} cperf_branch;

typedef struct {
    uint64_t count;
    uint64_t timed; /* how many of those have cycles */
    uint64_t cycles;
    uint64_t older;   /* the sum of how many runs its stack had before it */
    uint64_t repeats; /* how often it was one of those itself */
    uint64_t gaps;    /* the sum of how many runs back that was */
} cperf_run_counts;

/* Two branches in a row, between which one function's code can have run straight through. */
typedef struct {
    uint32_t later; /* a branch, like the next */
    uint32_t earlier;
    cperf_run_counts counts;
} cperf_straight_run;

/* The branch stacks that lead up to a location, and how many straight runs they hold. */
typedef struct {
    uint32_t location;
    uint64_t count;
    uint64_t runs;
} cperf_windows;

/* Strings are NULL where they weren't recorded. */
typedef struct {
    const char *const *command;
    size_t command_size;
    const char *hostname;
    const char *arch;
    const char *os_release;
    const char *cpu;
} cperf_machine;

/* Binaries, functions and threads come hottest first. Mere callers have no counts. */
typedef struct {
    CPERF_TABLE(const char *) events; /* all of the recording's, with samples or not */
    cperf_counts totals;
    CPERF_TABLE(cperf_binary) binaries;
    CPERF_TABLE(cperf_function) functions;
    CPERF_TABLE(cperf_location) locations; /* in order of functions, then of addresses */
    cperf_count_table location_counts;
    CPERF_TABLE(cperf_thread) threads;
    cperf_count_table thread_counts;
    CPERF_TABLE(cperf_stack) stacks;
    CPERF_TABLE(uint32_t) stack_frames; /* locations: stack after stack, each outermost first */
    cperf_count_table stack_counts;
    CPERF_TABLE(cperf_thread_ids) stack_threads; /* with stacks_by_thread: of each of the counts */
    CPERF_TABLE(const char *) comms;             /* with rows; they may repeat, or be NULL */
    cperf_row_facts rows;                        /* likewise */
    CPERF_TABLE(cperf_branch) branches; /* Each of these three is in order of its first columns. */
    CPERF_TABLE(cperf_straight_run) straight_runs;
    CPERF_TABLE(cperf_windows) windows;

    cperf_machine machine;
    uint64_t lost;
    uint64_t throttled; /* for how many nanoseconds the kernel stopped sampling */
    bool is_partial;
    const char *filter_hint; /* If the filter left no samples: what it could have matched. */
} cperf_tables;

typedef struct {
    const char *function; /* NULL if unknown */
    const char *file;     /* likewise */
    const char *checksum; /* the file's MD5 in hex, from DWARF 5, or NULL */
    const char *producer; /* in the innermost frame: the compiler, as it names itself, or NULL */
    uint32_t line;        /* 0 if unknown */
} cperf_frame;

/* Innermost first; empty if nothing is known. Neighbours with the same frames share `items`. */
typedef struct {
    const cperf_frame *items;
    size_t size;
} cperf_inline_chain;

/* A .dwo, .dwp or dwz file. */
typedef struct {
    const char *path;
    const char *place; /* below a root */
} cperf_debug_part;

/* Pointers are NULL where there is nothing. */
typedef struct {
    const char *main; /* the ELF file, zip, kallsyms, JIT map or jitdump */
    const char *debug;
    const void *bytes; /* in place of `main`, for this process's vdso */
    size_t size;
    bool is_symbol_list; /* whether `main` is a kallsyms, a JIT map or a jitdump */
    bool has_recorded_id;
    const char *place; /* below a root, if neither its path nor its id would lead to it there */
    const cperf_debug_part *parts;
    size_t part_count;
} cperf_files;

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

const cperf_tables *cperf_tables_of(const cperf_profile *profile);

/* Fills in the instructions of the functions with these indexes. */
bool cperf_list(cperf_profile *profile, const uint32_t *functions, size_t count,
                const cperf_hooks *hooks, cperf_error *error);

/* Fills in the units of all functions. */
bool cperf_find_units(cperf_profile *profile, const cperf_hooks *hooks, cperf_error *error);

/* Fills in a chain for each of some addresses in a binary, which rise and are distinct. */
bool cperf_find_lines(cperf_profile *profile, size_t binary, const uint64_t *addresses,
                      size_t count, cperf_inline_chain *chains, const cperf_hooks *hooks,
                      cperf_error *error);

/* Finds the files that a binary's names and code came from. */
bool cperf_find_files(cperf_profile *profile, size_t binary, cperf_files *files,
                      const cperf_hooks *hooks, cperf_error *error);

/* Fetches a build's source file from debuginfod, and gives the path of the copy, or "". The id is
 * in hex. It warns if a server can't be reached, or takes too long. */
bool cperf_fetch_source(const char *build_id, const char *source, char path[4096],
                        const cperf_hooks *hooks, cperf_error *error);

/* In place of cperf_read: prints the recording's header, attrs and decoded records. */
bool cperf_dump(cperf_profile *profile, const cperf_source *source, FILE *out,
                const cperf_hooks *hooks, cperf_error *error);

/* Takes a tree of values, depth first. A dict's keys and values take turns. Returning false stops
 * the work. */
typedef struct {
    bool (*open_dict)(void *context);
    bool (*open_list)(void *context, size_t size);
    bool (*close)(void *context);
    bool (*text)(void *context, const char *text);
    bool (*number)(void *context, uint64_t number);
    void *context;
} cperf_writer;

/* Writes importPerf's result: the functions that have been listed, with their instructions. */
bool cperf_write_import(const cperf_tables *tables, const cperf_writer *writer, cperf_error *error);

/* Rows */

typedef struct {
    void (*take)(void *context, const cperf_row *rows, size_t count);
    void *context;
} cperf_row_sink;

/* Gives the next `count` samples in order of time. There are as many in all as the totals say. */
bool cperf_read_rows(cperf_profile *profile, uint64_t count, const cperf_row_sink *sink,
                     const cperf_hooks *hooks, cperf_error *error);

/* Integers of 1, 2 or 4 bytes, which are signed, or of 8, which aren't. */
typedef struct {
    const void *items;
    size_t size;
    size_t width;
} cperf_column;

static inline uint64_t cperf_column_at(cperf_column column, size_t index)
{
    switch (column.width) {
    case 1:
        return (uint64_t)((const int8_t *)column.items)[index];
    case 2:
        return (uint64_t)((const int16_t *)column.items)[index];
    case 4:
        return (uint64_t)((const int32_t *)column.items)[index];
    default: {
        uint64_t value; /* A 32-bit Python aligns its bytes to only 4. */
        __builtin_memcpy(&value, (const char *)column.items + index * sizeof value, sizeof value);
        return value;
    }
    }
}

/* A row's key is its value, or `lookup`'s at that index; then, if there is a step, how many steps
 * that is from the origin. */
typedef struct {
    cperf_column values;
    cperf_column lookup;
    unsigned long long origin;
    unsigned long long step;
} cperf_key;

/* Sums the rows that have all keys in common. A sum's `row` is the first of them. `sums` starts
 * empty, and the caller frees its items. */
bool cperf_sum_rows(const cperf_key *keys, size_t key_count, cperf_column periods,
                    cperf_count_table *sums, const cperf_hooks *hooks, cperf_error *error);

/* Names */

typedef struct {
    const char *name;
    const char *binary_name;
    const char *binary_path;
    uint64_t address;
    uint32_t number; /* 0 if no other has its name; else from 1, among those of its binary_name */
} cperf_namesake;

/* Fills in the numbers, in order of path and address, so that no two labels are the same. */
bool cperf_number_namesakes(cperf_namesake *functions, size_t count, cperf_error *error);

/* "name (qualifier) #number", without a qualifier that is NULL or a number under 2. The caller
 * frees it. It is NULL if memory ran out. */
char *cperf_label(const char *name, const char *qualifier, uint32_t number);

/* How much of a name is left without the suffixes of compiler-made clones, such as ".isra.0". */
size_t cperf_parent_length(const char *name, size_t length);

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
