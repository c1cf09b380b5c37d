/* The search for the binary that ran. */
#include "locate/candidates.h"

#include "base/text.h"

#include <dirent.h>
#include <inttypes.h>
#include <unistd.h>

bool try_recorded_path(Task *task, const Lookup *lookup, const char *recorded)
{
    const char *root = lookup->search->root;
    char path[PATH_MAX];
    if (root && format_path(path, "%s%s%s", root, recorded[0] == '/' ? "" : "/", recorded))
        TRY(identity_try(task, lookup, path, FOUND_IN_ROOT));
    /* The kernel's files have no inodes on record, so outside a root they need an id. */
    if (recorded[0] != '/' || (lookup->image->kind != IMAGE_FILE && !lookup->trusts_id))
        return true;
    /* With a root, what is wrong with the host's own file of that name is beside the point. */
    Lookup outside = root ? quietly(lookup) : *lookup;
    return identity_try(task, &outside, recorded, FOUND_ON_DISK);
}

bool try_build_id(Task *task, const Lookup *lookup)
{
    static const char *const LEAVES[] = {"/elf", "/vdso", "", ".debug"};
    Lookup quiet = quietly(lookup);
    char path[PATH_MAX];
    /* Even an id that isn't trusted may lead to perf's hard link to the recorded inode. */
    if (!lookup->trusts_id && !lookup->image->inode)
        return true;
    FOR_EACH (folder, lookup->search->id_dirs)
        for (size_t i = 0; i < COUNT_OF(LEAVES); i++)
            if (build_id_path(path, *folder, &lookup->image->build_id, LEAVES[i]))
                TRY(identity_try(task, &quiet, path, FOUND_ON_DISK));
    return true;
}

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

/* A library in a memfd is loaded through a descriptor, which mostly stays open. */
static bool try_descriptors(Task *task, const Lookup *lookup, uint32_t pid)
{
    char path[PATH_MAX];
    format_path(path, "/proc/%" PRIu32 "/fd", pid);
    CLEANUP(close_folder) DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && !lookup->file->found && (entry = readdir(folder));) {
        char target[PATH_MAX] = "";
        format_path(path, "/proc/%" PRIu32 "/fd/%s", pid, entry->d_name);
        if (readlink(path, target, sizeof target - 1) > 0 && equal(target, lookup->image->path))
            TRY(identity_try(task, lookup, path, FOUND_IN_PROCESS));
    }
    return true;
}

bool try_fetching(Task *task, const Lookup *lookup)
{
    if (lookup->file->found || !lookup->trusts_id)
        return true;
    /* Of the kernel's files, only those with debug information have all their names. */
    ImageKind kind = lookup->image->kind;
    char path[PATH_MAX];
    TRY(debuginfod_fetch(task, lookup->search->debuginfod,
                         kind == IMAGE_KERNEL || kind == IMAGE_MODULE ? FETCH_DEBUG_FILE
                                                                      : FETCH_BINARY,
                         &lookup->image->build_id, NULL, path));
    Lookup quiet = quietly(lookup);
    return !path[0] || identity_try(task, &quiet, path, FOUND_ON_DISK);
}

/* A process that still runs leads to its files, even those of a container or that were deleted.
 * Only root may follow map_files. A pid that has been reused does no harm, as what it leads to must
 * have the recorded id or inode like any other file. */
static bool try_processes(Task *task, const Lookup *lookup)
{
    const Image *image = lookup->image;
    Lookup quiet = quietly(lookup);
    if (!lookup->trusts_id && !image->inode)
        return true;
    for (const CodeMap *map = image->maps; map && !lookup->file->found; map = map->next) {
        char path[PATH_MAX];
        if (image->path[0] == '/' &&
            format_path(path, "/proc/%" PRIu32 "/root%s", map->pid, image->path))
            TRY(identity_try(task, &quiet, path, FOUND_IN_PROCESS));
        format_path(path, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, map->pid, map->start,
                    map->start + map->size);
        TRY(identity_try(task, &quiet, path, FOUND_IN_PROCESS));
        format_path(path, "/proc/%" PRIu32 "/exe", map->pid);
        TRY(identity_try(task, &quiet, path, FOUND_IN_PROCESS));
        if (ends_with(image->path, DELETED))
            TRY(try_descriptors(task, &quiet, map->pid));
    }
    return true;
}

static bool try_inode_folder(Task *task, const Lookup *lookup)
{
    const char *root = lookup->search->root;
    char place[PATH_MAX];
    char path[PATH_MAX];
    if (!root || !inode_path(place, lookup->image) || !format_path(path, "%s/%s", root, place))
        return true;
    return identity_try(task, lookup, path, FOUND_BY_INODE);
}

/* What is at that path on this machine is another file, unless it has the id. A copy under a root
 * was put there on purpose. */
static bool try_path_before_deletion(Task *task, const Lookup *lookup)
{
    const char *recorded = lookup->image->path;
    const char *root = lookup->search->root;
    char path[PATH_MAX];
    if (!ends_with(recorded, DELETED) || !(lookup->trusts_id || (root && *root)))
        return true;
    format_path(path, "%.*s", (int)(strlen(recorded) - strlen(DELETED)), recorded);
    return try_recorded_path(task, lookup, path);
}

static void explain_absence(const Lookup *lookup)
{
    const Image *image = lookup->image;
    const char *root = lookup->search->root;
    char place[PATH_MAX];
    if (image->path[0] == '[') /* [vsyscall], [uprobes], ARM's [vectors] and [sigpage] */
        problem_set(lookup->problem, false,
                    "%s is code that the kernel maps from no file, so it can have no names",
                    image->path);
    else if (image->replaced && !lookup->trusts_id && inode_path(place, image))
        problem_set(lookup->problem, false,
                    "%s is missing, and several files ran from that path; put this one at %s under "
                    "a binary cache root",
                    image->path, place);
    else if (ends_with(image->path, DELETED))
        problem_set(lookup->problem, false,
                    "%.*s %s, and no running process leads to it; read or archive the recording "
                    "while one runs, or put a copy at that path under a binary cache root",
                    (int)(strlen(image->path) - strlen(DELETED)), image->path,
                    starts_with(image->path, "/memfd:") ? "was only in memory" : "was deleted");
    else if (root && *root)
        problem_set(lookup->problem, false, "%s%s is missing; copy the binary that ran there", root,
                    image->path);
    else
        problem_set(lookup->problem, false,
                    "%s is missing; put the binary that ran under a binary cache root, or record "
                    "again",
                    image->path);
}

/* Copies that stay come before processes, which may end before objdump has run. But a listed id
 * leads to whatever perf read, so there the process is asked first. */
static bool search_file(Task *task, const Lookup *lookup)
{
    const Image *image = lookup->image;
    if (image->is_in_container)
        TRY(try_processes(task, lookup));
    TRY(try_inode_folder(task, lookup));
    TRY(try_recorded_path(task, lookup, image->path));
    if (lookup->trusts_id)
        TRY(try_path_before_deletion(task, lookup));
    if (!image->id_is_listed)
        TRY(try_build_id(task, lookup));
    TRY(try_processes(task, lookup));
    if (image->id_is_listed)
        TRY(try_build_id(task, lookup));
    if (!lookup->trusts_id)
        TRY(try_path_before_deletion(task, lookup));
    TRY(try_fetching(task, lookup));
    explain_absence(lookup);
    return check_remote_id(task, lookup);
}

bool search_binary(Task *task, const Search *search, const Image *image, ElfFile *file,
                   Problem *problem)
{
    Lookup lookup = {search, image, file, problem, false};
    TRY(identity_weigh_id(task, &lookup));
    if (image->kind == IMAGE_KERNEL)
        return search_vmlinux(task, &lookup);
    return image->kind == IMAGE_VDSO ? search_vdso(task, &lookup) : search_file(task, &lookup);
}
