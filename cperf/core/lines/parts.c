#include "lines/parts.h"

#include "lines/unit.h"
#include "tools/process.h"

typedef struct {
    Arena *arena;
    VEC(cperf_debug_part) parts;
    DebugInfo info;
    DwarfHandle handle;
} Lister;

static void lister_destroy(Lister *lister)
{
    free(lister->parts.items);
    dwarf_handle_destroy(&lister->handle);
    debug_info_destroy(&lister->info);
}

static bool add(Task *task, Lister *lister, const Companion *companion)
{
    if (!companion->file.found)
        return true;
    cperf_debug_part part = {arena_string(task, lister->arena, companion->file.path),
                             arena_string(task, lister->arena, companion->place)};
    return part.path && part.place && vec_push(task, &lister->parts, part);
}

static bool add_split_units(Task *task, Lister *lister)
{
    DebugInfo *info = &lister->info;
    const Libdw *libdw = &info->libdw;
    TRY(libdw_load(task, &info->libdw));
    TRY(debug_sections_read(task, &info->file->elf, "", worker_count(), &info->sections));
    TRY(dwarf_handle_open(task, libdw, &info->sections, &lister->handle));
    Die root;
    for (void *unit = NULL;
         libdw->dwarf_get_units(lister->handle.dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;) {
        if (!root.address || !split_unit_name(libdw, &root))
            continue;
        CLEANUP(split_unit_destroy) SplitUnit split = {0};
        TRY(split_unit_open(task, info, &root, &split) && task_poll(task));
        if (split.found)
            TRY(add(task, lister, &split.object));
    }
    return true;
}

static bool add_all(Task *task, Lister *lister)
{
    DebugInfo *info = &lister->info;
    const char *name;
    TRY(supplement_open(task, info, &name) && add(task, lister, &info->supplement));
    /* A split unit's addresses stay in the binary, in this section. */
    if (!elf_file_has(info->file, ".debug_addr"))
        return true;
    return package_open(task, info) && add(task, lister, &info->package) &&
           add_split_units(task, lister);
}

bool debug_parts_list(Task *task, const Search *search, const ElfFile *file, Arena *arena,
                      cperf_files *files)
{
    CLEANUP(lister_destroy) Lister lister = {arena, .info = {.search = search, .file = file}};
    if (!add_all(task, &lister)) {
        TRY(tool_failed(task));
        task_warn(task, "cannot tell which .dwo or dwz files %s needs: %s", file->path,
                  task->error->message);
    }
    files->part_count = lister.parts.size;
    size_t size = lister.parts.size * sizeof *files->parts;
    return !size || (files->parts = arena_copy(task, arena, lister.parts.items, size));
}
