/* Going back to a binary's files after the profile has been read. */
#include "symbols/binaries.h"

bool binary_reopen(Task *task, const Search *search, const Binary *binary, const char *section,
                   ElfFile *file, ElfFile *debug)
{
    TRY(elf_file_open(task, binary->file, file, NULL));
    if (!file->found || !same_file(&binary->status, &file->status) ||
        (binary->file_id.size && !build_id_matches(&binary->file_id, &file->elf.build_id))) {
        elf_file_destroy(file);
        Image image = *binary->image;
        image.build_id = binary->file_id;
        image.id_is_listed = false;
        TRY(!image.build_id.size || search_binary(task, search, &image, file, NULL));
    }
    return !file->found || elf_file_has(file, section) ||
           search_debug_file(task, search, binary->image, file, section, debug);
}

bool binary_find_files(Task *task, const Search *search, Binary *binary, cperf_files *files)
{
    *files = (cperf_files){binary->table ? binary->table->list_path : NULL,
                           .bytes = binary->memory.at, .size = binary->memory.left,
                           .has_recorded_id = binary->image->build_id.size > 0};
    if (!binary->file || !binary->target.machine)
        return true;
    CLEANUP(elf_file_destroy) ElfFile file = {0};
    CLEANUP(elf_file_destroy) ElfFile debug = {0};
    TRY(binary_reopen(task, search, binary, ".debug_info", &file, &debug));
    TRY(debug.found || binary_reopen(task, search, binary, ".symtab", &file, &debug));
    if (!file.found)
        return fail(task, CPERF_ERROR_ARGUMENT, "%s has changed since the profile was loaded",
                    binary->file);
    char place[PATH_MAX];
    if (needs_inode_path(binary->image, &file) && inode_path(place, binary->image))
        TRY(files->place = arena_format(task, &binary->arena, "%s", place));
    TRY(files->main = arena_format(task, &binary->arena, "%s", file.path));
    return !debug.found || (files->debug = arena_format(task, &binary->arena, "%s", debug.path));
}
