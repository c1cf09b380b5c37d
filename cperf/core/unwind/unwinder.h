/* From a sample to its callers: those in its chain, and those that its stack dump leads to.
 *
 * A caller is never guessed. Where the next one can't be found, the stack is truncated. */
#pragma once

#include "base/parallel.h"
#include "unwind/sites.h"

typedef struct {
    uint64_t offset; /* inside the call, or where the code was interrupted */
    uint32_t image;
    bool is_link; /* from a link register, which may be left over from a call that has returned */
} Caller;

/* Where an image, which is the key, has the function `main`. */
typedef struct {
    Key key;
    Extent code;
    bool is_known;
} MainFunction;

typedef struct {
    VEC(Caller) callers; /* of the last sample, innermost first */
    bool is_truncated;   /* likewise */
    Sites sites;
    Table truncations; /* of NumberEntry: samples, by cause and image */
    Table mains;       /* of MainFunction */
    uint64_t samples;
} WorkerUnwinder;

/* All zeros may be destroyed. */
typedef struct {
    const Store *store;
    const Images *images;
    const Abi *abi;         /* of the recorded machine's widest programs, or NULL */
    bool has_link_register; /* second in each part of a chain, as on PowerPC */
    Codes codes;
    WorkerUnwinder workers[MAX_WORKERS];
} Unwinder;

/* It must not move afterwards. Without `files`, it opens none. */
bool unwinder_init(Task *task, Unwinder *unwinder, const Recording *recording, const Images *images,
                   FoundFiles *files);
void unwinder_destroy(Unwinder *unwinder);

/* Leaves the result in `workers[worker]`. */
bool unwinder_find_callers(Task *task, Unwinder *unwinder, size_t worker, Places *places,
                           const Sample *sample);

/* Says why stacks were truncated, if many were, and what would cure it. */
bool unwinder_warn(Task *task, Unwinder *unwinder);

/* For the files of this folder. */

typedef enum {
    CAUSE_SHORT_DUMP,
    CAUSE_LONG_CHAIN,
    CAUSE_LOST_CALLS,
    CAUSE_NO_FILE,
    CAUSE_NO_RULES,
    CAUSE_UNSUPPORTED,
    CAUSE_OTHER,
    CAUSE_COUNT
} Cause;

bool note_truncation(Task *task, WorkerUnwinder *own, Cause cause, uint32_t image);
/* Adds the user's callers from the branch stack. */
bool add_branch_calls(Task *task, const Unwinder *unwinder, WorkerUnwinder *own, Places *places,
                      const Sample *sample, bool has_user_part);
/* Adds the user's callers from the dump. */
bool unwind_dump(Task *task, WorkerUnwinder *own, Places *places, const Sample *sample,
                 const UserState *state);
