/* What this machine has in common with the one that made a recording. */
#pragma once

#include "perfdata/recording.h"

/* Whether the recording has this machine's name and kernel release. */
bool host_recorded(const Recording *recording);
/* The same, and nothing shows that it was made before this machine last started. */
bool host_recorded_in_this_boot(const Recording *recording);

/* Bounds in seconds since 1970, to compare with files' times. An unknown bound is infinite. */
typedef struct {
    double earliest;
    double latest;
} WallTime;

/* When a record with this time was made. Time 0, which perf gives to what it found already running,
 * stands for the start of the recording. This can take milliseconds: try host_predates first. */
WallTime host_wall_time(const Recording *recording, uint64_t time);
/* When this machine last started. */
double host_boot_time(void);
/* The latest that the recording can have ended. */
double host_end_time(const Recording *recording);
/* A quick test: true only if a file's time is from before the recording began. */
bool host_predates(const Recording *recording, double file_time);

static inline double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The id of a loaded module or, for NULL, of the running kernel. Empty if it can't be read. */
bool host_build_id(Task *task, const char *module, BuildId *id);
