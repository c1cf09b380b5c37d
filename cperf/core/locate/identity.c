#include "locate/identity.h"

#include "base/creation_time.h"
#include "base/text.h"
#include "elf/arch.h"
#include "locate/host.h"

#include <math.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

/* Two changes that one system call makes get times no further apart than this, in seconds. */
static const double SAME_MOMENT = 0.005;

/* perf 7 fills its cache after it has finished the recording: within so many seconds. */
static const double CACHING_TIME = 10;

static const char CURE[] = "put the binary that ran under a binary cache root, or record again";

static uint64_t device_of(const ElfFile *file)
{
    return (uint64_t)major(file->status.st_dev) << 32 | minor(file->status.st_dev);
}

/* True also where no inode was recorded. Devices are compared only as a last resort, because btrfs
 * and overlayfs give stat other numbers than they give perf, and a restart can renumber disks. */
static bool has_recorded_inode(const Image *image, const ElfFile *file)
{
    if (image->inode && image->inode != file->status.st_ino)
        return false;
    if (image->generation && file->generation)
        return image->generation == file->generation;
    return !image->shares_inode || image->device == device_of(file);
}

/* Whether another inode number proves that it is another file. Some file systems make their numbers
 * up anew, and on overlayfs many kernels record that of the layer underneath. */
static bool has_lasting_inode(const Image *image, const ElfFile *file)
{
    enum { OVERLAY = 0x794c7630 };
    static const uint32_t UNSTABLE[] = {
        0x65735546 /* FUSE */, 0x01021997 /* 9p */,  0xff534d42 /* CIFS */,
        0xfe534d42 /* SMB2 */, 0x00004d44 /* FAT */, 0x2011bab0 /* exFAT */,
    };
    struct statfs system;
    if (statfs(file->path, &system) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(UNSTABLE); i++)
        if ((uint32_t)system.f_type == UNSTABLE[i])
            return false;
    return system.f_type != OVERLAY || image->device == device_of(file);
}

static const char *folder_of(const ElfFile *file, char folder[PATH_MAX])
{
    format_path(folder, "%.*s", (int)(base_name(file->path) - file->path), file->path);
    return folder;
}

/* When it came to its path: when it was made, or else renamed, which stamps it and its folder. */
static double arrival_time(const ElfFile *file)
{
    char folder[PATH_MAX];
    struct stat status;
    double stamped = seconds_of(file->status.st_ctim);
    bool was_renamed = stat(folder_of(file, folder), &status) == 0 &&
                       fabs(seconds_of(status.st_mtim) - stamped) < SAME_MOMENT;
    return was_renamed || !file->created.tv_sec ? stamped : seconds_of(file->created);
}

typedef enum { BEFORE_MAP, WHILE_RECORDING, AFTER_RECORDING } Period;

static Period period_of(const Lookup *lookup, double time)
{
    const Recording *recording = lookup->search->recording;
    if (host_predates(recording, time))
        return BEFORE_MAP;
    /* Files from `perf inject --jit` are written with the recording, long after their maps. */
    if (lookup->image->is_injected)
        return !recording->written.tv_sec || time <= seconds_of(recording->written)
                   ? BEFORE_MAP
                   : AFTER_RECORDING;
    if (time <= host_wall_time(recording, lookup->image->first_mapped).latest)
        return BEFORE_MAP;
    return time <= host_end_time(recording) ? WHILE_RECORDING : AFTER_RECORDING;
}

/* When the file's contents may have changed. `cp -p` sets the modification time back, and shows
 * only in the inode's time. But that also moves as perf's cache gains or loses a link to the file.
 * So it is ignored for a file with other links or none, and for one from a package, whose time is
 * whole seconds. */
static Period period_of_change(const Lookup *lookup, const ElfFile *file)
{
    const struct stat *status = &file->status;
    Period modified = period_of(lookup, seconds_of(status->st_mtim));
    if (modified != BEFORE_MAP || status->st_nlink != 1 || !status->st_mtim.tv_nsec)
        return modified;
    return period_of(lookup, seconds_of(status->st_ctim));
}

/* Whether perf read the listed id from this file, though another file was the one mapped. */
static bool discredits_listed_id(const Lookup *lookup, const ElfFile *file)
{
    const Image *image = lookup->image;
    if (has_recorded_inode(image, file) || !has_lasting_inode(image, file))
        return period_of_change(lookup, file) == WHILE_RECORDING;
    /* One that came later is the same build, installed again. */
    return period_of(lookup, arrival_time(file)) != AFTER_RECORDING;
}

/* The same for a file in perf's cache, which outlasts the one at the path. It is evidence only if
 * this recording made the entry, and as a hard link: then the file is older than its folder. */
static bool cache_discredits_listed_id(const Lookup *lookup, const ElfFile *cached)
{
    char path[PATH_MAX];
    AUTO_CLOSE int folder = open(folder_of(cached, path), O_PATH | O_CLOEXEC);
    double entry_made = seconds_of(creation_time(folder));
    double file_made = seconds_of(cached->created);
    if (!cached->created.tv_sec || file_made >= entry_made ||
        period_of(lookup, entry_made) == BEFORE_MAP)
        return false;
    double end = host_end_time(lookup->search->recording);
    if (file_made > end || entry_made > end + CACHING_TIME)
        return false;
    if (has_recorded_inode(lookup->image, cached) || !has_lasting_inode(lookup->image, cached))
        return period_of(lookup, seconds_of(cached->status.st_mtim)) == WHILE_RECORDING;
    return true;
}

bool identity_weigh_id(Task *task, Lookup *lookup)
{
    const Image *image = lookup->image;
    lookup->trusts_id = image->build_id.size && !(image->id_is_listed && image->replaced);
    if (!lookup->trusts_id || !image->id_is_listed || image->kind != IMAGE_FILE ||
        image->is_injected || !host_recorded(lookup->search->recording))
        return true;
    CLEANUP(elf_file_destroy) ElfFile file = {0};
    TRY(elf_file_open(task, image->path, &file, NULL));
    if (file.found && build_id_matches(&image->build_id, &file.elf.build_id)) {
        lookup->trusts_id = !discredits_listed_id(lookup, &file);
        if (!lookup->trusts_id || has_recorded_inode(image, &file))
            return true;
    }
    char path[PATH_MAX];
    if (!build_id_path(path, lookup->search->perf_cache, &image->build_id, "/elf"))
        return true;
    TRY(elf_file_open(task, path, &file, NULL));
    lookup->trusts_id = !file.found || !cache_discredits_listed_id(lookup, &file);
    return true;
}

bool is_under_root(const Search *search, const char *path)
{
    return search->root && starts_with(path, search->root) && path[strlen(search->root)] == '/';
}

/* Why the inode and the times don't vouch for the file, to follow its path; NULL if they do. */
static const char *doubt_without_id(const Lookup *lookup)
{
    const Image *image = lookup->image;
    const ElfFile *file = lookup->file;
    const Search *search = lookup->search;
    if (search->root && !(image->inode && host_recorded(search->recording)))
        return "is outside the binary cache root, and the recording has no build id to check it "
               "by; copy it under the root";
    if (!arch_runs_on(arch_of(file->elf.target), search->recording->features.arch))
        return "is for another architecture than the recording; give a binary cache root with the "
               "recorded machine's files";
    /* A jitdump grows for as long as its process runs. jit_file_doubt judges its times. */
    Period changed = image->format == FORMAT_JITDUMP ? BEFORE_MAP : period_of_change(lookup, file);
    if (changed == WHILE_RECORDING)
        return "was rewritten while perf was recording, so it may not be the file that ran; put "
               "that one under a binary cache root or, if this is a true copy, vouch for it with "
               "the root \"/\"";
    if (!has_recorded_inode(image, file))
        return "is not the file that ran (its inode differs, and no build id vouches for it): that "
               "was in a container, or has been replaced; put it under a binary cache root or, if "
               "this is a true copy, vouch for it with the root \"/\"";
    /* With the right inode, the listed id was this file's. If it still is, it was only touched. */
    if (changed == AFTER_RECORDING && !build_id_matches(&image->build_id, &file->elf.build_id))
        return "is newer than the recording, which has no build id for it; if it wasn't rebuilt, "
               "vouch for it with the binary cache root \"/\"";
    return NULL;
}

static bool is_vouched_for(const Lookup *lookup, Provenance provenance)
{
    if (provenance == FOUND_BY_NAME)
        return true;
    /* A root has one file at a path, and can't say which of several that one is. */
    return (provenance == FOUND_BY_INODE ||
            (provenance == FOUND_IN_ROOT && !lookup->image->replaced)) &&
           is_under_root(lookup->search, lookup->file->path);
}

/* Whether the candidate is tied to the very inode that was mapped, as a listed id isn't. */
static bool outranks_id(const Lookup *lookup, Provenance provenance)
{
    const Image *image = lookup->image;
    return image->id_is_listed && image->inode &&
           (provenance == FOUND_BY_INODE ||
            (provenance == FOUND_IN_PROCESS && has_recorded_inode(image, lookup->file) &&
             host_predates(lookup->search->recording, seconds_of(lookup->file->status.st_ctim))));
}

static bool is_same_build(const Lookup *lookup, const char *path, Provenance provenance)
{
    const Image *image = lookup->image;
    const BuildId *id = &lookup->file->elf.build_id;
    if (lookup->trusts_id && !outranks_id(lookup, provenance)) {
        if (build_id_matches(&image->build_id, id))
            return true;
        problem_set(lookup->problem, true,
                    "%s has build id %s, but the one that ran had %s: it was rebuilt or replaced, "
                    "or the process was in a container; %s",
                    path, id->size ? build_id_hex(id).text : "(none)",
                    build_id_hex(&image->build_id).text, CURE);
        return false;
    }
    const char *doubt = is_vouched_for(lookup, provenance) ? NULL : doubt_without_id(lookup);
    char place[PATH_MAX];
    if (doubt && image->replaced && inode_path(place, image))
        problem_set(lookup->problem, true,
                    "%s was replaced while perf was recording, or containers had other files at "
                    "that path; put the one that ran at %s under a binary cache root, or record "
                    "each build at a path of its own",
                    image->path, place);
    else if (doubt)
        problem_set(lookup->problem, true, "%s %s", path, doubt);
    return !doubt;
}

static bool passes(const Lookup *lookup, const char *path, Provenance provenance)
{
    const Image *image = lookup->image;
    const Elf *elf = &lookup->file->elf;
    if (!is_same_build(lookup, path, provenance))
        return false;
    if (!elf_has_code(elf) && (image->kind == IMAGE_FILE || image->kind == IMAGE_VDSO))
        problem_set(lookup->problem, true, "%s is a debug file, with no code; %s", path, CURE);
    else if (!segments_fit(elf, image, lookup->search->recording))
        problem_set(lookup->problem, true,
                    "%s has segments that don't fit the recorded maps: it is another build, or a "
                    "tool such as patchelf has moved its code; %s",
                    path, CURE);
    else
        return true;
    return false;
}

bool identity_try(Task *task, const Lookup *lookup, const char *path, Provenance provenance)
{
    if (lookup->file->found)
        return true;
    if (lookup->image->format == FORMAT_ELF)
        TRY(elf_file_open(task, path, lookup->file, lookup->problem));
    else
        TRY(plain_file_open(task, path, lookup->file, lookup->problem));
    if (lookup->file->found && !passes(lookup, path, provenance))
        elf_file_destroy(lookup->file);
    return true;
}
