/* A recording in any container: a file, a directory of files, or a stream.
 *
 * It is read in two passes, because file order is not time order, and even the end of a round is
 * no promise that older records won't follow. recording_scan is the first: it shows a visitor all
 * records but samples. The second reads the samples from `store`. */
#pragma once

#include "perfdata/header.h"
#include "perfdata/scan.h"

typedef struct {
    Header header;
    Events events;
    Features features;
    Store store;
    uint64_t lost;
    const char *folder;      /* if it is a directory */
    struct timespec written; /* zero unless it is a regular file */
    struct timespec created; /* likewise, and where the file system doesn't tell */
    uint64_t first_time;     /* of any sample, or UINT64_MAX */
    uint64_t last_time;      /* of any other record */
    bool accepts_damage;
    const char *damage; /* the first that was accepted */

    VEC(Mapping) files;
    Spool copy; /* of a stream that is in the file format, and so needs seeking */
    Arena strings;
} Recording;

/* The recording must not move afterwards. */
void recording_init(Recording *recording, const char *temp_folder, bool keep_chains,
                    bool accepts_damage);
/* Frees what only the passes need. The events, features and other facts stay. */
void recording_close(Recording *recording);
void recording_destroy(Recording *recording);

bool recording_scan(Task *task, Recording *recording, const cperf_source *source, Visitor visitor);
