/* When, by the wall clock, a recording's records were made.
 *
 * Their times count from the machine's start. `perf record -k` stores the wall clock beside them.
 * Otherwise there are two clues: the dates of the recording's own file, which a copy loses, and
 * this machine's clocks, if it made the recording. */
#include "locate/host.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* How far a file's time can lag behind the wall clock, in seconds. */
static const double FILE_CLOCK_TICK = 0.02;

static double now(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return seconds_of(time);
}

double host_boot_time(void)
{
    return now(CLOCK_REALTIME) - now(CLOCK_BOOTTIME);
}

/* The most that perf's clock can have drifted from CLOCK_MONOTONIC: no one corrects its rate. */
static double drift(void)
{
    return 1 + now(CLOCK_MONOTONIC) / 1000;
}

/* No system call reads perf's clock. So this has the kernel record a map of one executable page,
 * and takes that record's time. False, which is no error, if this user may not use perf. */
static bool read_perf_clock(double *seconds)
{
    struct perf_event_attr attr = {
        PERF_TYPE_SOFTWARE,  sizeof attr,     PERF_COUNT_SW_DUMMY, .sample_type = PERF_SAMPLE_TIME,
        .exclude_kernel = 1, .exclude_hv = 1, .mmap = 1,           .sample_id_all = 1,
    };
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *ring = fd < 0 ? MAP_FAILED : mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return false;
    void *code = mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code != MAP_FAILED)
        munmap(code, page);
    Cursor record = {ring + page, page, HOST_IS_BIG_ENDIAN, false};
    Cursor time = cursor_from(record, load_u16(record.at + 6, HOST_IS_BIG_ENDIAN) - (uint64_t)8);
    *seconds = (double)cursor_u64(&time) / 1e9;
    munmap(ring, 2 * page);
    return !time.overrun;
}

/* The first and last times that are known, in seconds by the records' clock. */
static double first_time(const Recording *recording)
{
    return recording->first_time == UINT64_MAX ? 0 : (double)recording->first_time / 1e9;
}

static double last_time(const Recording *recording)
{
    uint64_t last = recording->events.maps_are_untimed ? 0 : recording->last_time;
    return MAX((double)MAX(last, recording->features.last_sample_time) / 1e9,
               first_time(recording));
}

/* Whether it is the file that perf wrote. A copy is written in less time than perf ran for. */
static bool is_original(const Recording *recording)
{
    return recording->created.tv_sec &&
           seconds_of(recording->written) - seconds_of(recording->created) >
               last_time(recording) - first_time(recording) + FILE_CLOCK_TICK / 2;
}

static bool is_dated_by_this_machine(const Recording *recording)
{
    return host_recorded(recording) && !recording->features.has_chosen_clock &&
           first_time(recording) > 0;
}

bool host_recorded_in_this_boot(const Recording *recording)
{
    const Features *features = &recording->features;
    double date =
        features->wall_time ? (double)features->wall_time / 1e9 : seconds_of(recording->written);
    if (!host_recorded(recording) || (date > 0 && date < host_boot_time()))
        return false;
    /* A copy's date says little, but no record of this boot can be from the future. */
    double clock;
    return is_original(recording) || features->has_chosen_clock ||
           last_time(recording) < now(CLOCK_MONOTONIC) + drift() ||
           (read_perf_clock(&clock) && last_time(recording) < clock);
}

/* A recording of an earlier boot can pass for one of this boot, and time asleep isn't counted. Both
 * make this too late, and never too early. */
static double latest_by_this_machine(const Recording *recording, double time)
{
    double clock;
    if (!is_dated_by_this_machine(recording))
        return INFINITY;
    if (!host_recorded_in_this_boot(recording))
        return host_boot_time();
    if (!read_perf_clock(&clock))
        clock = now(CLOCK_MONOTONIC) - drift();
    return now(CLOCK_REALTIME) - (clock - time);
}

static WallTime wall_time_of(const Recording *recording, double time)
{
    const Features *features = &recording->features;
    if (features->wall_time && time > 0) {
        double exact = time + ((double)features->wall_time - (double)features->clock_time) / 1e9;
        return (WallTime){exact, exact};
    }
    WallTime wall = {-INFINITY, latest_by_this_machine(recording, time)};
    if (is_original(recording))
        wall.earliest = seconds_of(recording->created) + MAX(time - first_time(recording), 0);
    if (recording->written.tv_sec) {
        /* Counting back is of use only if the times are real ones, which a known machine shows. */
        double before_end = host_recorded(recording) ? last_time(recording) - time : 0;
        double tick = recording->written.tv_nsec ? FILE_CLOCK_TICK : 2;
        wall.latest = MIN(wall.latest, seconds_of(recording->written) - MAX(before_end - tick, 0));
    }
    return wall;
}

WallTime host_wall_time(const Recording *recording, uint64_t time)
{
    bool is_timed = time && !recording->events.maps_are_untimed;
    return wall_time_of(recording, is_timed ? (double)time / 1e9 : first_time(recording));
}

double host_end_time(const Recording *recording)
{
    if (is_original(recording))
        return seconds_of(recording->written);
    return wall_time_of(recording, last_time(recording)).latest;
}

bool host_predates(const Recording *recording, double file_time)
{
    if (is_original(recording))
        return file_time < seconds_of(recording->created);
    if (!is_dated_by_this_machine(recording) || !host_recorded_in_this_boot(recording))
        return false;
    double start = now(CLOCK_REALTIME) - (now(CLOCK_MONOTONIC) - first_time(recording));
    double written = recording->written.tv_sec ? seconds_of(recording->written) : INFINITY;
    return file_time < MIN(start, written) - drift();
}
