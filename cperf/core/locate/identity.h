/* The one rule for whether a file is the one that an image's maps were of.
 *
 * A wrong name is worse than none, so something must vouch for the file, and nothing contradict it.
 * From the strongest evidence to the weakest:
 *
 * 1. A build id in the map itself. It decides.
 * 2. A build id that perf listed for the path when it stopped. It decides too, unless there is a
 *    sign that perf read it from another file than the one mapped. Then it counts for nothing.
 * 3. The user's word: the file is under the root, or was named.
 * 4. The recorded inode, if the file hasn't changed since it was mapped.
 *
 * Whichever it is, the file's segments must also fit the recorded maps. */
#pragma once

#include "locate/search.h"

/* How a candidate was come by. */
typedef enum {
    FOUND_ON_DISK,    /* at the recorded path, or by build id */
    FOUND_IN_PROCESS, /* through /proc/PID, though the pid may be another process's by now */
    FOUND_IN_ROOT,    /* at the recorded path under the root */
    FOUND_BY_INODE,   /* in the root's .inodes folder */
    FOUND_BY_NAME,    /* the user gave this very file */
} Provenance;

/* One image's search: where it looks, what for, and what it has come to. */
typedef struct {
    const Search *search;
    const Image *image;
    ElfFile *file;
    Problem *problem; /* may be NULL */
    bool trusts_id;
} Lookup;

/* Sets `trusts_id`: whether the image has a build id that decides. */
bool identity_weigh_id(Task *task, Lookup *lookup);

/* Whether the user has vouched for a file, by putting it there. */
bool is_under_root(const Search *search, const char *path);

/* Opens a candidate, and keeps it if it passes. It does nothing once a file has been found. */
bool identity_try(Task *task, const Lookup *lookup, const char *path, Provenance provenance);

/* Whether a loader, given this file, could have made the image's maps. */
bool segments_fit(const Elf *elf, const Image *image, const Recording *recording);

/* The same lookup, for candidates whose faults the user need not hear of. */
static inline Lookup quietly(const Lookup *lookup)
{
    Lookup quiet = *lookup;
    quiet.problem = NULL;
    return quiet;
}
