#include "locate/jit_map.h"

#include "base/creation_time.h"
#include "base/text.h"
#include "locate/host.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

/* The seconds by which the clocks of files, processes and perf may disagree. */
static const double CLOCK_SLACK = 5;
/* How long after a recording a map may be created: a JVM writes one only when it is asked to. */
static const double LATEST_DUMP = 600;

/* The process that has a pid now. */
typedef struct {
    double start; /* in seconds since 1970; infinite if there is none */
    uid_t user;
    unsigned inner_pid; /* in its own pid namespace */
} LiveProcess;

/* What is known of the process that was recorded, and so of its map. */
typedef struct {
    bool is_of_another_host;
    bool is_live;
    LiveProcess live;
    double written_from; /* The map's last change must lie between these. */
    double written_until;
    double created_until;
} Expectation;

/* It leaves `text` empty if the process is gone or hidden. */
static bool read_proc_file(Task *task, uint32_t pid, const char *name, Text *text)
{
    char path[PATH_MAX];
    struct stat status;
    format_path(path, "/proc/%u/%s", pid, name);
    AUTO_CLOSE int fd = open_regular(path, &status);
    return fd < 0 || text_read(task, text, fd, 0, path) || task->error->kind == CPERF_ERROR_SYSTEM;
}

/* The last number on a line of /proc/PID/status. */
static unsigned last_number(const Text *status, const char *label, unsigned otherwise)
{
    const char *line = strstr(status->items, label);
    const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;
    return tab ? (unsigned)strtoul(tab, NULL, 10) : otherwise;
}

static bool read_live_process(Task *task, uint32_t pid, LiveProcess *process)
{
    enum { START_FIELD = 22, NAME_FIELD = 2 };
    *process = (LiveProcess){.start = INFINITY};
    AUTO_TEXT stat = {0};
    AUTO_TEXT status = {0};
    TRY(read_proc_file(task, pid, "stat", &stat) && read_proc_file(task, pid, "status", &status));
    const char *at = stat.size && status.size ? strrchr(stat.items, ')') : NULL;
    for (int field = NAME_FIELD; at && field < START_FIELD; field++)
        at = strchr(at + 1, ' ');
    if (at)
        *process = (LiveProcess){
            host_boot_time() + (double)strtoull(at, NULL, 10) / (double)sysconf(_SC_CLK_TCK),
            last_number(&status, "\nUid:", 0), last_number(&status, "\nNSpid:", pid)};
    return true;
}

/* A map that names code was written after there was memory for code. */
static double first_mapped(const Recording *recording, const Image *image)
{
    WallTime wall = host_wall_time(recording, image->first_mapped);
    double mapped = isinf(wall.earliest) ? MIN(wall.latest, (double)time(NULL)) : wall.earliest;
    if (image->first_mapped && !recording->events.maps_are_untimed)
        return mapped;
    /* It may have been running ever since the machine started, when perf's clock was at 0. */
    uint64_t uptime = recording->first_time == UINT64_MAX ? 0 : recording->first_time;
    return MIN(mapped - (double)uptime / 1e9, host_boot_time());
}

static bool expect(Task *task, const Recording *recording, const Image *image,
                   Expectation *expected)
{
    const char *hostname = recording->features.hostname;
    struct utsname host;
    *expected = (Expectation){
        .is_of_another_host = hostname && uname(&host) == 0 && !equal(hostname, host.nodename),
        .written_from = first_mapped(recording, image),
        .written_until = INFINITY,
        .created_until = INFINITY,
    };
    TRY(read_live_process(task, image->pid, &expected->live));
    double end = MIN(host_end_time(recording), (double)time(NULL));
    if (sideband_has_transition(&recording->events.sideband, image->pid, true, image->last_mapped,
                                UINT64_MAX)) {
        expected->written_until = end;
    } else if (expected->live.start <= end + CLOCK_SLACK && !expected->is_of_another_host) {
        expected->is_live = true;
        expected->written_from = MAX(expected->written_from, expected->live.start);
    } else {
        /* It outlived the recording, but not the start of any process that has its id now. */
        expected->written_until = MAX(end, expected->live.start - 2 * CLOCK_SLACK);
        expected->created_until = end + LATEST_DUMP;
    }
    return true;
}

/* Anyone can write to /tmp. */
static bool is_trusted_user(const Search *search, const Expectation *expected, uid_t user)
{
    const char *before_sudo = toolbox_variable(search->toolbox, "SUDO_UID", "0");
    return user == 0 || user == geteuid() || user == strtoul(before_sudo, NULL, 10) ||
           (expected->is_live && user == expected->live.user);
}

static const char *doubt_by_times(const Expectation *expected, const struct stat *status,
                                  struct timespec created)
{
    double written = seconds_of(status->st_mtim);
    if (written < expected->written_from - CLOCK_SLACK)
        return "is older than the process, so it is that of an earlier one with the same id";
    if (written > expected->written_until + CLOCK_SLACK ||
        MIN(written, seconds_of(created)) > expected->created_until)
        return "was written too long after the recording, so it may be that of a later process "
               "with the same id";
    return NULL;
}

bool jit_file_doubt(Task *task, const Search *search, const Image *image, const ElfFile *file,
                    const char **doubt)
{
    Expectation expected;
    TRY(expect(task, search->recording, image, &expected));
    *doubt = doubt_by_times(&expected, &file->status, file->created);
    return true;
}

/* Why an open map can't be the process's, or NULL. */
static const char *doubt(const Search *search, const Expectation *expected, const char *path,
                         int fd, const struct stat *status)
{
    struct stat link;
    if (expected->is_of_another_host)
        return "is this machine's, and the recording is another's";
    if (lstat(path, &link) != 0 || !is_trusted_user(search, expected, link.st_uid) ||
        !is_trusted_user(search, expected, status->st_uid))
        return "belongs to another user";
    return doubt_by_times(expected, status, creation_time(fd));
}

typedef struct {
    const char *root; /* NULL to skip it */
    const char *folder;
    unsigned pid;
    bool is_vouched_for;
} Candidate;

bool jit_map_open(Task *task, const Search *search, const Image *image, char path[PATH_MAX],
                  int *fd, Problem *problem)
{
    const Events *events = &search->recording->events;
    if (!events->maps_are_untimed && image->first_mapped < image->last_mapped &&
        sideband_has_transition(&events->sideband, image->pid, false, image->first_mapped + 1,
                                image->last_mapped)) {
        problem_set(problem, true,
                    "several programs made code under process id %u, and one perf-%u.map can't "
                    "tell them apart; record each one alone",
                    image->pid, image->pid);
        return true;
    }
    Expectation expected;
    TRY(expect(task, search->recording, image, &expected));
    char live_root[32];
    snprintf(live_root, sizeof live_root, "/proc/%u/root", image->pid);
    bool has_inner_pid = expected.is_live && expected.live.inner_pid != image->pid;
    bool vouches_for_all = search->root && !*search->root;
    const Candidate candidates[] = {
        {search->root, "/tmp", image->pid, true},
        {has_inner_pid ? live_root : NULL, "/tmp", expected.live.inner_pid, false},
        {"", "/tmp", image->pid, false},
        {"", toolbox_variable(search->toolbox, "TMPDIR", "/tmp"), image->pid, vouches_for_all},
        /* A service can have a /tmp of its own, with no pid namespace. */
        {expected.is_live && !has_inner_pid ? live_root : NULL, "/tmp", image->pid, false},
    };
    for (const Candidate *each = candidates; each < candidates + COUNT_OF(candidates); each++) {
        if (!each->root ||
            !format_path(path, "%s%s/perf-%d.map", each->root, each->folder, (int)each->pid))
            continue;
        struct stat status;
        *fd = open_regular(path, &status);
        if (*fd < 0) {
            if (errno == EACCES)
                problem_set(problem, true, "%s can't be opened (%m); make it readable", path);
            problem_set(problem, false,
                        "this is code in anonymous memory, and %s is missing; have the JIT "
                        "compiler write it (node --perf-basic-prof, python -X perf)",
                        path);
            continue;
        }
        const char *reason =
            each->is_vouched_for ? NULL : doubt(search, &expected, path, *fd, &status);
        if (!reason)
            return true;
        problem_set(problem, true,
                    "%s %s; only if it is the right one, copy it to tmp/perf-%d.map under a binary "
                    "cache root",
                    path, reason, (int)image->pid);
        close_descriptor(fd);
    }
    return true;
}
