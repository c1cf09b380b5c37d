/* The places to search, and opening what is there. */
#include "locate/search.h"

#include "base/creation_time.h"
#include "base/text.h"
#include "elf/unpack.h"
#include "elf/zip.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdarg.h>
#include <sys/ioctl.h>

void search_destroy(Search *search)
{
    free((void *)search->debug_dirs.items);
    free((void *)search->id_dirs.items);
    free(search->debuginfod);
    arena_destroy(&search->arena);
}

static bool resolve(Task *task, Search *search, const char *what, const char *path, bool is_folder,
                    const char **resolved)
{
    char real[PATH_MAX];
    struct stat status;
    if (!path || !*path)
        return true;
    if (!realpath(path, real) || stat(real, &status) != 0)
        return fail_system(task, what, path);
    errno = is_folder ? ENOTDIR : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    if (is_folder ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode))
        return fail_system(task, what, path);
    return (*resolved = arena_string(task, &search->arena, equal(real, "/") ? "" : real));
}

static bool add_folder(Task *task, Search *search, Strings *folders, const char *start,
                       const char *rest)
{
    const char *folder = arena_format(task, &search->arena, "%s%s", start, rest);
    return folder && vec_push(task, folders, folder);
}

bool search_init(Task *task, Search *search, const cperf_options *options, const Toolbox *toolbox,
                 const Recording *recording)
{
    *search = (Search){toolbox, recording, .has_servers = debuginfod_has_servers(),
                       .cache = options->cache};
    if (options->debuginfod)
        TRY(search->debuginfod = debuginfod_create(task));
    TRY(resolve(task, search, "cannot use the binary cache root", options->root, true,
                &search->root));
    TRY(resolve(task, search, "cannot use vmlinux", options->vmlinux, false, &search->vmlinux));
    TRY(resolve(task, search, "cannot use kallsyms", options->kallsyms, false, &search->kallsyms));
    for (size_t i = 0; i < options->debug_dir_count; i++) {
        const char *folder = NULL;
        TRY(resolve(task, search, "cannot use the debug folder", options->debug_dirs[i], true,
                    &folder));
        if (folder)
            TRY(vec_push(task, &search->debug_dirs, folder));
    }
    bool has_root = search->root && *search->root;
    if (has_root)
        TRY(add_folder(task, search, &search->debug_dirs, search->root, "/usr/lib/debug"));
    TRY(vec_push(task, &search->debug_dirs, "/usr/lib/debug"));

    FOR_EACH (folder, search->debug_dirs)
        TRY(vec_push(task, &search->id_dirs, *folder));
    if (has_root)
        TRY(vec_push(task, &search->id_dirs, search->root));
    const char *own = toolbox_variable(toolbox, "PERF_BUILDID_DIR", NULL);
    const char *start = toolbox_absolute(task, toolbox, &search->arena,
                                         own ? own : toolbox_variable(toolbox, "HOME", "."));
    TRY(start && add_folder(task, search, &search->id_dirs, start, own ? "" : "/.debug"));
    search->perf_cache = search->id_dirs.items[search->id_dirs.size - 1];
    return true;
}

bool format_path(char path[PATH_MAX], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return length < PATH_MAX;
}

bool build_id_path(char path[PATH_MAX], const char *folder, const BuildId *id, const char *leaf)
{
    BuildIdHex hex = build_id_hex(id);
    return id->size &&
           format_path(path, "%s/.build-id/%.2s/%s%s", folder, hex.text, hex.text + 2, leaf);
}

bool inode_path(char path[PATH_MAX], const Image *image)
{
    return image->inode &&
           format_path(path, ".inodes/%" PRIx64 "-%" PRIu64 "-%" PRIu64 "/%s", image->device,
                       image->inode, image->generation, base_name(image->path));
}

bool needs_inode_path(const Image *image, const ElfFile *file)
{
    if (!image->id_is_listed)
        return image->replaced && !image->build_id.size;
    return image->replaced || !build_id_matches(&image->build_id, &file->elf.build_id);
}

void problem_set(Problem *problem, bool file_exists, const char *format, ...)
{
    if (!problem || (problem->text[0] && (problem->file_exists || !file_exists)))
        return;
    problem->file_exists = file_exists;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
}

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
