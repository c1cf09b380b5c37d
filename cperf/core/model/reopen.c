/* Going back to a binary's files after the profile has been read. */
#include "model/model.h"

#include "lines/go_lines.h"
#include "lines/lines.h"
#include "lines/parts.h"
#include "symbols/nm.h"

/* Opens the file that was loaded or, if that has changed, another with its build id. If that lacks
 * a section, it looks for a debug file with it too. Finding neither is no error. */
static bool reopen(Task *task, const Search *search, const BinaryFile *loaded, const char *section,
                   ElfFile *file, ElfFile *debug)
{
    TRY(elf_file_open(task, loaded->path, file, NULL));
    if (!file->found || !same_file(&loaded->status, &file->status) ||
        (loaded->build_id.size && !build_id_matches(&loaded->build_id, &file->elf.build_id))) {
        elf_file_destroy(file);
        Image image = *loaded->image;
        image.build_id = loaded->build_id;
        image.id_is_listed = false;
        if (image.build_id.size)
            TRY(search_binary(task, search, &image, file, NULL));
    }
    return !file->found || elf_file_has(file, section) ||
           search_debug_file(task, search, loaded->image, file, section, debug);
}

static bool is_on_disk(const BinaryFile *loaded)
{
    return loaded->path && loaded->target.machine;
}

/* Sets `files->place` for a file that neither its binary's path nor its id would lead to. */
static bool set_place(Task *task, Arena *arena, const Image *image, bool goes_by_inode,
                      cperf_files *files)
{
    char place[PATH_MAX];
    const char *path = image->path + strspn(image->path, "/");
    const char *member = strstr(path, "!/");
    if (goes_by_inode && inode_path(place, image))
        return (files->place = arena_string(task, arena, place));
    if (member)
        return (files->place = arena_format(task, arena, "%.*s", (int)(member - path), path));
    return !image->dump || (files->place = arena_string(task, arena, path));
}

bool model_find_files(Task *task, Model *model, const Search *search, size_t binary,
                      cperf_files *files)
{
    const BinaryFile *loaded = &model->files.items[binary];
    const Image *image = loaded->image;
    Arena *arena = &model->arena;
    *files =
        (cperf_files){loaded->table ? loaded->table->list_path : NULL, .bytes = loaded->memory.at,
                      .size = loaded->memory.left, .has_recorded_id = image->build_id.size > 0};
    files->is_symbol_list = files->main;
    if (image->dump)
        return set_place(task, arena, image, image->replaced, files);
    if (!is_on_disk(loaded))
        return true;
    CLEANUP(elf_file_destroy) ElfFile file = {0};
    CLEANUP(elf_file_destroy) ElfFile debug = {0};
    TRY(reopen(task, search, loaded, ".debug_info", &file, &debug));
    if (!debug.found)
        TRY(reopen(task, search, loaded, ".symtab", &file, &debug));
    if (!file.found)
        return fail(task, CPERF_ERROR_ARGUMENT, "%s has changed since the profile was loaded",
                    loaded->path);
    char zip[PATH_MAX];
    TRY(files->main = arena_string(task, arena, disk_path(file.path, zip)));
    bool is_member = !equal(files->main, file.path);
    if (is_member || needs_inode_path(image, &file))
        TRY(set_place(task, arena, image, !is_member, files));
    TRY(debug_parts_list(task, search, debug.found ? &debug : &file, arena, files));
    return !debug.found || (files->debug = arena_string(task, arena, debug.path));
}

/* nm does this, so that a frame spells a name as its function does. */
static bool demangle_frames(Task *task, const Toolbox *toolbox, const cperf_inline_chain *chains,
                            size_t count, Arena *arena)
{
    AUTO_FREE NameSlots slots = {0};
    for (size_t i = 0; i < count; i++)
        if (i == 0 || chains[i].items != chains[i - 1].items)
            FOR_EACH (frame, chains[i])
                if (frame->function && is_mangled(frame->function))
                    TRY(vec_push(task, &slots, (const char **)&frame->function));
    return nm_name(task, toolbox, &slots, DEMANGLE_ALL, arena);
}

bool model_find_lines(Task *task, Model *model, const Search *search, size_t binary,
                      const uint64_t *addresses, size_t count, cperf_inline_chain *chains)
{
    const BinaryFile *loaded = &model->files.items[binary];
    for (size_t i = 0; i < count; i++)
        chains[i] = (cperf_inline_chain){0};
    if (!is_on_disk(loaded) || loaded->image->kind == IMAGE_MODULE || !count)
        return true;
    CLEANUP(elf_file_destroy) ElfFile file = {0};
    CLEANUP(elf_file_destroy) ElfFile debug = {0};
    TRY(reopen(task, search, loaded, ".debug_info", &file, &debug));
    if (!file.found)
        task_warn(task,
                  "no source lines for %s: it has changed since the profile was loaded; ask for "
                  "them before you rebuild it",
                  loaded->path);
    const char *failure = debuginfod_take_warning(search->debuginfod);
    if (failure)
        task_warn(task, "%s", failure);
    if (!debug.found && !elf_file_has(&file, ".debug_info"))
        return go_lines_look_up(task, &file.elf, addresses, count, &model->arena, chains);
    task_begin_stage(task, "finding source lines", 0);
    TRY(lines_look_up(task, search, debug.found ? &debug : &file, addresses, count, &model->arena,
                      chains));
    return demangle_frames(task, search->toolbox, chains, count, &model->arena) &&
           task_end_stage(task);
}
