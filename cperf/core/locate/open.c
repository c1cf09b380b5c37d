/* Opening a candidate: a plain file, a compressed module, or a member of a zip. */
#include "locate/search.h"

#include "base/creation_time.h"
#include "base/text.h"
#include "elf/unpack.h"
#include "elf/zip.h"

#include <errno.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

void elf_file_destroy(ElfFile *file)
{
    elf_destroy(&file->elf);
    mapping_destroy(&file->mapping);
    file->found = false;
}

/* The links in /proc/PID lead into another mount namespace, or to a deleted file. Their text names
 * some other file or none, so such a path must stay as it is. */
static bool resolve_file(const char *path, char resolved[PATH_MAX])
{
    if (starts_with(path, "/proc/"))
        return format_path(resolved, "%s", path);
    return realpath(path, resolved);
}

/* Only modules are installed compressed. A .build-id folder has one as ID/elf. */
static bool unpack_module(Task *task, ElfFile *file)
{
    bool may_be_module = strstr(base_name(file->path), ".ko.") || ends_with(file->path, "/elf");
    if (!may_be_module || !is_packed(file->elf.file))
        return true;
    AUTO_FREE Buffer contents = {0};
    AUTO_CLOSE int fd = -1;
    TRY(unpack(task, file->elf.file, MAX_UNPACKED_MIB, &contents));
    TRY(memory_file(task, &fd, contents.items, contents.size));
    mapping_destroy(&file->mapping);
    TRY(mapping_create(task, &file->mapping, fd, contents.size, file->path));
    file->elf.file = (Cursor){.at = file->mapping.bytes, .left = file->mapping.size};
    return true;
}

bool plain_file_open(Task *task, const char *path, ElfFile *file, Problem *problem)
{
    elf_file_destroy(file);
    AUTO_CLOSE int fd = open_regular(path, &file->status);
    if (fd < 0 || !resolve_file(path, file->path)) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
            return fail_system(task, NULL, path);
        if (errno == EINVAL || errno == EISDIR)
            problem_set(problem, true, "%s is not a regular file; put the binary that ran there",
                        path);
        else if (errno != ENOENT && errno != ENOTDIR)
            problem_set(problem, true, "%s can't be opened (%m); make it readable", path);
        return true;
    }
    long generation = 0; /* The call is declared with a long, and stores an int. */
    uint32_t stored = 0;
    if (ioctl(fd, FS_IOC_GETVERSION, &generation) == 0)
        memcpy(&stored, &generation, sizeof stored);
    file->generation = stored;
    file->created = creation_time(fd);

    if (!mapping_create(task, &file->mapping, fd, (uint64_t)file->status.st_size, path)) {
        problem_set(problem, true, "%s can't be read: %s", path, task->error->message);
        return task->error->kind != CPERF_ERROR_MEMORY;
    }
    file->elf.file = (Cursor){.at = file->mapping.bytes, .left = file->mapping.size};
    file->found = true;
    return true;
}

const char *disk_path(const char *path, char zip[PATH_MAX])
{
    const char *mark = strstr(path, "!/");
    struct stat status;
    bool is_member = mark && stat(path, &status) != 0 &&
                     format_path(zip, "%.*s", (int)(mark - path), path) && stat(zip, &status) == 0;
    return is_member ? zip : path;
}

/* `member` is "!/NAME". */
static bool narrow_to_member(Task *task, ElfFile *file, const char *member)
{
    const char *name = member + strlen("!/");
    size_t length = strlen(file->path);
    snprintf(file->path + length, PATH_MAX - length, "%s", member);
    Zip zip = zip_open(file->elf.file);
    for (ZipMember each; zip_next(&zip, &each);) {
        if (each.name.left == strlen(name) && cursor_starts_with(each.name, name)) {
            file->elf.file = each.contents;
            return true;
        }
    }
    return fail_at(task, 0, "is not in that zip file, or is compressed there");
}

bool elf_file_open(Task *task, const char *path, ElfFile *file, Problem *problem)
{
    char zip[PATH_MAX];
    const char *on_disk = disk_path(path, zip);
    TRY(plain_file_open(task, on_disk, file, problem));
    if (!file->found)
        return true;
    bool has_bytes = on_disk == zip ? narrow_to_member(task, file, path + strlen(zip))
                                    : unpack_module(task, file);
    file->found = has_bytes && elf_parse(task, &file->elf, file->elf.file);
    if (file->found)
        return true;
    problem_set(problem, true, "%s %s; put a whole copy of the binary that ran there", path,
                task->error->message);
    return task->error->kind == CPERF_ERROR_FORMAT;
}

bool elf_file_has_changed(const ElfFile *file)
{
    char zip[PATH_MAX];
    return file->found && file->path[0] &&
           has_changed_since(disk_path(file->path, zip), &file->status);
}

bool elf_file_has(const ElfFile *file, const char *section)
{
    FOR_EACH (candidate, file->elf.sections)
        if (candidate->contents.left &&
            (equal(candidate->name, section) ||
             (starts_with(candidate->name, ".z") && equal(candidate->name + 2, section + 1))))
            return true;
    return false;
}
