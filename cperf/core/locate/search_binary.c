/* The search for the binary that ran. */
#include "locate/search.h"

#include "base/text.h"
#include "elf/arch.h"
#include "locate/host.h"

#include <link.h>
#include <sys/auxv.h>

typedef struct {
    const Search *search;
    const Image *image;
    ElfFile *file;
    Problem *problem;
} Hunt;

static const char CURE[] = "put the binary that ran under a binary cache root, or record again";

static bool is_under_root(const Search *search, const char *path)
{
    return search->root && starts_with(path, search->root) && path[strlen(search->root)] == '/';
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* Why a file that no build id vouches for can't be trusted, or NULL. */
static const char *doubt(const Hunt *hunt)
{
    const Image *image = hunt->image;
    const ElfFile *file = hunt->file;
    const Recording *recording = hunt->search->recording;
    bool knows_generation = image->generation && file->generation;
    bool same_inode = (!image->inode || image->inode == file->status.st_ino) &&
                      (!knows_generation || image->generation == file->generation);
    if (image->replaced && !(same_inode && knows_generation))
        return "was replaced while perf was recording, so it is not the file that ran; record with "
               "--buildid-mmap, and keep each binary at a path of its own";
    if (is_under_root(hunt->search, file->path))
        return NULL;
    if (hunt->search->root)
        return "is outside the binary cache root, and the recording has no build id to check it "
               "by; copy it under the root";
    if (!arch_runs_on(arch_of(file->elf.target), recording->features.arch))
        return "is for another architecture than the recording; give a binary cache root with the "
               "recorded machine's files";
    if (!same_inode)
        return "is not the file that ran (its inode differs, and the recording has no build id); "
               "if it was rebuilt, record again, and only if it is a true copy, vouch for it with "
               "the binary cache root \"/\"";
    if (recording->written.tv_sec && is_later(file->status.st_mtim, recording->written))
        return "is newer than the recording, which has no build id for it; if it wasn't rebuilt, "
               "vouch for it with the binary cache root \"/\"";
    return NULL;
}

static void check(const Hunt *hunt, const char *path, bool is_named)
{
    ElfFile *file = hunt->file;
    const BuildId *wanted = &hunt->image->build_id;
    const BuildId *actual = &file->elf.build_id;
    const char *reason = wanted->size || is_named ? NULL : doubt(hunt);
    if (wanted->size && !build_id_matches(wanted, actual))
        problem_set(
            hunt->problem, true,
            "%s has build id %s, but the one that ran had %s: it was rebuilt or replaced; %s", path,
            actual->size ? build_id_hex(actual).text : "(none)", build_id_hex(wanted).text, CURE);
    else if (reason)
        problem_set(hunt->problem, true, "%s %s", path, reason);
    else if (!elf_has_code(&file->elf) &&
             (hunt->image->kind == IMAGE_FILE || hunt->image->kind == IMAGE_VDSO))
        problem_set(hunt->problem, true, "%s is a debug file, with no code; %s", path, CURE);
    else
        return;
    elf_file_destroy(file);
}

/* Each of these does nothing once a file has been found. */

static bool try_path(Task *task, const Hunt *hunt, const char *path, bool is_named)
{
    if (hunt->file->found)
        return true;
    TRY(elf_file_open(task, path, hunt->file, hunt->problem));
    if (hunt->file->found)
        check(hunt, path, is_named);
    return true;
}

static bool try_recorded_path(Task *task, const Hunt *hunt, const char *recorded)
{
    const char *root = hunt->search->root;
    char path[PATH_MAX];
    TRY(!root || !format_path(path, "%s%s%s", root, recorded[0] == '/' ? "" : "/", recorded) ||
        try_path(task, hunt, path, false));
    /* The kernel's files have no inodes on record, so outside a root they need an id. */
    if (recorded[0] != '/' || (hunt->image->kind != IMAGE_FILE && !hunt->image->build_id.size))
        return true;
    if (!root)
        return try_path(task, hunt, recorded, false);
    /* What is wrong with the host's own file of that name is beside the point. */
    Hunt outside = *hunt;
    outside.problem = NULL;
    return try_path(task, &outside, recorded, false);
}

static bool try_build_id(Task *task, Hunt hunt)
{
    static const char *const LEAVES[] = {"/elf", "/vdso", "", ".debug"};
    hunt.problem = NULL;
    char path[PATH_MAX];
    FOR_EACH (folder, hunt.search->id_dirs)
        for (size_t i = 0; i < COUNT_OF(LEAVES); i++)
            TRY(!build_id_path(path, *folder, &hunt.image->build_id, LEAVES[i]) ||
                try_path(task, &hunt, path, false));
    return true;
}

/* perf reads the ids that it lists when it stops, so for a file that was rebuilt by then it lists,
 * and caches, the wrong build. Only the file's time shows that.
 *
 * Counting back from when the recording was written gives a time for the first map that is never
 * too early. Files from `perf inject --jit` are rightly newer than their maps. */
static bool was_rewritten_while_recording(const Hunt *hunt)
{
    const Image *image = hunt->image;
    const Recording *recording = hunt->search->recording;
    uint64_t mapped = image->first_mapped ? image->first_mapped : recording->first_time;
    struct stat status;
    if (hunt->search->root || image->kind != IMAGE_FILE || image->replaced ||
        (image->build_id.size && !image->id_is_listed) || mapped >= recording->last_time ||
        stat(image->path, &status) != 0 || is_later(status.st_mtim, recording->written))
        return false;
    /* A file older than the recording's own is in the clear, whatever times the records claim. A
     * copy of a recording that kept its date was created after that, and tells nothing. */
    if (is_later(recording->created, status.st_mtim) &&
        !is_later(recording->created, recording->written))
        return false;
    double tick = recording->written.tv_nsec ? 0.02 : 2; /* of the file system's clock */
    return seconds_of(recording->written) - seconds_of(status.st_mtim) + tick <
               (double)(recording->last_time - mapped) / 1e9 &&
           !starts_with(base_name(image->path), "jitted-") && host_recorded(recording);
}

static bool search_file(Task *task, const Hunt *hunt)
{
    const char *recorded = hunt->image->path;
    const char *root = hunt->search->root;
    if (was_rewritten_while_recording(hunt)) {
        problem_set(hunt->problem, true,
                    "%s was rewritten while perf was recording, so it may not be the file that "
                    "ran; record with --buildid-mmap or, if it is a true copy, vouch for it with "
                    "the binary cache root \"/\"",
                    recorded);
        return true;
    }
    if (recorded[0] == '[') /* [vsyscall], [uprobes], ARM's [vectors] and [sigpage] */
        problem_set(hunt->problem, false,
                    "%s is code that the kernel maps from no file, so it can have no names",
                    recorded);
    TRY(try_recorded_path(task, hunt, recorded));
    const char *deleted = " (deleted)";
    char path[PATH_MAX];
    if (ends_with(recorded, deleted) && hunt->image->build_id.size &&
        format_path(path, "%.*s", (int)(strlen(recorded) - strlen(deleted)), recorded))
        TRY(try_recorded_path(task, hunt, path));
    if (root && *root)
        problem_set(hunt->problem, false, "%s%s is missing; copy the binary that ran there", root,
                    recorded);
    else
        problem_set(hunt->problem, false, "%s is missing; %s", recorded, CURE);
    return try_build_id(task, *hunt);
}

static bool search_vmlinux(Task *task, const Hunt *hunt)
{
    static const char *const PLACES[][2] = {
        {"/boot/vmlinux-", ""},
        {"/usr/lib/debug/boot/vmlinux-", ""},
        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/lib/modules/", "/build/vmlinux"},
    };
    TRY(!hunt->search->vmlinux || try_path(task, hunt, hunt->search->vmlinux, true));
    Hunt quiet = *hunt;
    quiet.problem = NULL;
    const char *release = hunt->search->recording->features.os_release;
    char path[PATH_MAX];
    for (size_t i = 0; release && i < COUNT_OF(PLACES); i++)
        TRY(!format_path(path, "%s%s%s", PLACES[i][0], release, PLACES[i][1]) ||
            try_recorded_path(task, &quiet, path));
    return try_build_id(task, quiet);
}

/* perf gives the vdso no id with -z, --buildid-mmap or a pipe. But a kernel has one vdso for all
 * its 64-bit processes, and so it is enough to know that the kernel is the running one. */
static bool ran_with_own_vdso(const Hunt *hunt)
{
    const Search *search = hunt->search;
    return sizeof(void *) == 8 && hunt->image->start > UINT32_MAX &&
           (!search->root || !*search->root) && host_recorded_in_this_boot(search->recording);
}

/* The vdso is a whole ELF file in memory, and ends with its section headers. */
static bool try_own_vdso(Task *task, const Hunt *hunt)
{
    ElfFile *file = hunt->file;
    const uint8_t *start =
        (const uint8_t *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    const BuildId *wanted = &hunt->image->build_id;
    if (file->found || !start || (!wanted->size && !ran_with_own_vdso(hunt)))
        return true;
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)start;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    elf_file_destroy(file);
    file->path[0] = '\0';
    file->status = (struct stat){0};
    if (!elf_parse(task, &file->elf, (Cursor){.at = start, .left = size}))
        return task->error->kind == CPERF_ERROR_FORMAT;
    file->found = !wanted->size || build_id_matches(&file->elf.build_id, wanted);
    return true;
}

static bool search_vdso(Task *task, const Hunt *hunt)
{
    problem_set(hunt->problem, false,
                hunt->image->build_id.size
                    ? "the vdso that ran is not this machine's, nor in perf's build-id cache; copy "
                      "~/.debug from the recorded machine"
                    : "the recording has no build id for the vdso, and nothing shows that it is "
                      "this machine's; record to a file, without -z, -B or --buildid-mmap");
    return try_build_id(task, *hunt) && try_own_vdso(task, hunt);
}

bool search_binary(Task *task, const Search *search, const Image *image, ElfFile *file,
                   Problem *problem)
{
    Hunt hunt = {search, image, file, problem};
    if (image->kind == IMAGE_KERNEL)
        return search_vmlinux(task, &hunt);
    return image->kind == IMAGE_VDSO ? search_vdso(task, &hunt) : search_file(task, &hunt);
}
