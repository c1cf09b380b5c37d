/* The places to search. */
#include "locate/search.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>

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
