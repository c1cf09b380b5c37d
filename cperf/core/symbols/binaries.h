/* The sampled binaries and their functions: the tally's offsets, given names. */
#pragma once

#include "symbols/nm.h"
#include "symbols/origin.h"
#include "tally/tally.h"

typedef struct Binary Binary;

typedef struct {
    cperf_function view;
    size_t index; /* among all functions */
    Binary *binary;
    const Symbol *symbol; /* NULL for [unknown] */
    bool has_code;
    bool wants_sources;
    const uint8_t *code; /* a copy; NULL where only the user's tools can see the file */
} Function;

/* A sampled offset, and the index of its function in the binary. */
typedef struct {
    uint64_t offset;
    size_t function;
} Spot;

struct Binary {
    cperf_binary view;
    const Image *image;
    CounterRange counters;
    Origin *origin;    /* until it has been named; NULL until it is looked for */
    Forecast forecast; /* made only where hot functions are all that is wanted */
    bool has_named_samples;
    bool has_frame_samples; /* in a function that only .eh_frame knows */
    cperf_counts unknown;   /* the counts of its [unknown] */
    bool deserves_warning;
    const char *rejected; /* why the vmlinux that the user gave was not used */

    SymbolTable *table;
    const char *file; /* NULL if there is none */
    struct stat status;
    BuildId file_id;
    Cursor memory; /* in its place, for this process's vdso */
    Target target;
    Section attributes; /* which instruction set extensions it uses; may be empty */

    VEC(Function) functions;
    VEC(Spot) spots; /* only with stacks */

    Arena arena;
};

/* All zeros may be destroyed. */
typedef struct {
    VEC(Binary) list; /* hottest first, like the next two */
    VEC(Function *) functions;
    VEC(cperf_stack) stacks;
    VEC(cperf_call) calls;
    VEC(Text) texts; /* which listings point into */
    bool names_are_finished;
    bool stay_mangled;
    Arena arena;
} Binaries;

/* Lists the sampled images, with no functions yet. */
bool binaries_list(Task *task, Binaries *binaries, const Tally *tally);
/* Puts all binaries' functions in one list. */
bool binaries_rank_functions(Task *task, Binaries *binaries, cperf_counts totals);
void binaries_destroy(Binaries *binaries);
/* Demangles `names` and, the first time, the functions' own, in one run of nm. */
bool binaries_finish_names(Task *task, Binaries *binaries, const Toolbox *toolbox,
                           NameSlots *names);

/* Groups a binary's counters by the functions in `origin`, and keeps what listings will need. */
bool binary_attribute(Task *task, Binary *binary, const Origin *origin, const Tally *tally,
                      bool hot_only);
/* Gives a unit to each static function that has a namesake in the binary, sampled or not. */
bool binary_tell_namesakes(Task *task, Binary *binary);
/* Opens the file that was loaded or, if that has changed, another with its build id. If that lacks
 * a section, it looks for a debug file with it too. Finding neither is no error. */
bool binary_reopen(Task *task, const Search *search, const Binary *binary, const char *section,
                   ElfFile *file, ElfFile *debug);
bool binary_find_files(Task *task, const Search *search, Binary *binary, cperf_files *files);
/* Turns the tally's stacks into calls between functions. */
bool binaries_link_calls(Task *task, Binaries *binaries, const Tally *tally);
