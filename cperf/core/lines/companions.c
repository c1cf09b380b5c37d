#include "lines/companions.h"

#include "base/leb128.h"
#include "base/text.h"

#include <inttypes.h>

static void companion_destroy(Companion *companion)
{
    debug_sections_destroy(&companion->sections);
    elf_file_destroy(&companion->file);
    companion->sections = (DebugSections){0};
}

void debug_info_destroy(DebugInfo *info)
{
    debug_sections_destroy(&info->sections);
    companion_destroy(&info->supplement);
    companion_destroy(&info->package);
}

/* The path of its place in the root. False if there is no root. */
static bool path_in_root(const DebugInfo *info, const Companion *companion, char path[PATH_MAX])
{
    const char *root = info->search->root;
    return root && format_path(path, "%s/%s", root, companion->place);
}

/* The length of a path without its last slash and what follows that. */
static int folder_length(const char *path, int length)
{
    while (length > 0 && path[--length] != '/') {
    }
    return length;
}

/* Reads the name and id of a supplement from DWARF 5's section. NULL if there is none. */
static const char *read_debug_sup(const Elf *elf, BuildId *id)
{
    const Section *section = elf_section_named(elf, ".debug_sup");
    if (!section)
        return NULL;
    Cursor link = cursor_from(section->contents, 3); /* its version, and which end this is */
    const char *name = cursor_string(&link);
    *id = build_id_from(cursor_take(&link, cursor_uleb128(&link)));
    return name;
}

static bool try_supplement(Task *task, const char *path, const BuildId *wanted, ElfFile *file)
{
    TRY(elf_file_open(task, path, file, NULL));
    BuildId id = file->elf.build_id;
    const char *own_link = read_debug_sup(&file->elf, &id);
    if (!build_id_matches(wanted, &id) || (own_link && *own_link))
        elf_file_destroy(file);
    return true;
}

bool supplement_open(Task *task, DebugInfo *info, const char **name)
{
    const ElfFile *file = info->file;
    Companion *supplement = &info->supplement;
    BuildId id = {0};
    *name = read_debug_sup(&file->elf, &id);
    const Section *section = elf_section_named(&file->elf, ".gnu_debugaltlink");
    if (section) {
        Cursor link = section->contents;
        *name = cursor_string(&link);
        id = build_id_from(link);
    }
    /* Debug files are often unpacked away from their place. So each folder above this one is tried
     * as the root of the link, as the top of a .build-id tree, and as the supplement's home. */
    ElfFile *found = &supplement->file;
    for (int length = (int)strlen(file->path); *name && length && !found->found;) {
        length = folder_length(file->path, length);
        char folder[PATH_MAX];
        char paths[3][PATH_MAX];
        format_path(folder, "%.*s", length, file->path);
        const bool fits[] = {format_path(paths[0], "%s/%s", folder, *name),
                             build_id_path(paths[1], folder, &id, ".debug"),
                             format_path(paths[2], "%s/%s", folder, base_name(*name))};
        for (size_t i = 0; i < COUNT_OF(paths); i++)
            if (fits[i] && !found->found)
                TRY(try_supplement(task, paths[i], &id, found));
    }
    char path[PATH_MAX];
    format_path(supplement->place, ".dwz/%s.debug", build_id_hex(&id).text);
    if (*name && !found->found && path_in_root(info, supplement, path))
        TRY(try_supplement(task, path, &id, found));
    if (*name && !found->found) {
        TRY(debuginfod_fetch(task, info->search->debuginfod, FETCH_DEBUG_FILE, &id, NULL, path));
        TRY(try_supplement(task, path, &id, found));
    }
    return debug_sections_read(task, &found->elf, "", worker_count(), &supplement->sections);
}

bool package_open(Task *task, DebugInfo *info)
{
    const ElfFile *file = info->file;
    Companion *package = &info->package;
    /* Beside app.debug, it may be app.debug.dwp or app.dwp. */
    size_t length = strlen(file->path);
    const size_t stems[] = {length,
                            length - (ends_with(file->path, ".debug") ? strlen(".debug") : 0)};
    char path[PATH_MAX];
    const BuildId *id = &file->elf.build_id;
    BuildIdHex hex = build_id_hex(id);
    format_path(package->place, ".dwo/%s.dwp", id->size ? hex.text : base_name(file->path));
    if (path_in_root(info, package, path))
        TRY(elf_file_open(task, path, &package->file, NULL));
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (!package->file.found && format_path(path, "%.*s.dwp", (int)stems[i], file->path))
            TRY(elf_file_open(task, path, &package->file, NULL));
    return debug_sections_read(task, &package->file.elf, ".dwo", worker_count(),
                               &package->sections);
}

/* Narrows a package's sections to one unit's parts of them. False, with no error, if its index
 * lacks the unit. The index is a hash table of ids, then a row of offsets for each unit, then rows
 * of sizes. */
static bool narrow_to_unit(const Elf *package, uint64_t id, DebugSections *sections)
{
    enum {
        DW_SECT_INFO = 1,
        DW_SECT_ABBREV = 3,
        DW_SECT_STR_OFFSETS = 6,
        DW_SECT_RNGLISTS = 8,
        MAX_COLUMNS = 16
    };
    const Section *section = elf_section_named(package, ".debug_cu_index");
    Cursor index = section ? section->contents : (Cursor){0};
    cursor_u32(&index); /* the version */
    uint64_t columns = cursor_u32(&index);
    uint64_t units = cursor_u32(&index);
    uint64_t slots = cursor_u32(&index);
    Cursor ids = cursor_take(&index, slots * 8);
    Cursor rows = cursor_take(&index, slots * 4);
    if (index.overrun || columns > MAX_COLUMNS)
        return false;
    uint64_t row = 0;
    for (uint64_t probe = 0; probe < slots && !row; probe++) {
        uint64_t slot = (id + probe * (id >> 32 | 1)) & (slots - 1);
        if (load_u64(ids.at + slot * 8, ids.big_endian) == id)
            row = load_u32(rows.at + slot * 4, rows.big_endian);
    }
    Cursor offsets = cursor_from(index, row * columns * 4);
    Cursor sizes = cursor_from(offsets, units * columns * 4);
    for (uint64_t column = 0; row && column < columns; column++) {
        uint32_t kind = cursor_u32(&index);
        uint32_t offset = cursor_u32(&offsets);
        uint32_t size = cursor_u32(&sizes);
        Cursor *part = kind == DW_SECT_INFO          ? &sections->contents[DEBUG_INFO]
                       : kind == DW_SECT_ABBREV      ? &sections->contents[DEBUG_ABBREV]
                       : kind == DW_SECT_STR_OFFSETS ? &sections->contents[DEBUG_STR_OFFSETS]
                       : kind == DW_SECT_RNGLISTS    ? &sections->contents[DEBUG_RNGLISTS]
                                                     : NULL;
        if (part)
            *part = cursor_range(*part, offset, size);
    }
    return row && !sizes.overrun;
}

void split_unit_destroy(SplitUnit *split)
{
    dwarf_handle_destroy(&split->handle);
    companion_destroy(&split->object);
}

const char *split_unit_name(const Libdw *libdw, Die *root)
{
    const char *name = die_string(libdw, root, DW_AT_dwo_name);
    return name ? name : die_string(libdw, root, DW_AT_GNU_dwo_name);
}

static uint64_t id_of_unit(const Libdw *libdw, void *unit)
{
    uint64_t id = 0;
    libdw->dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

/* Looks for the skeleton's other half among some sections. Its addresses, and before DWARF 5 its
 * ranges, stay in the binary, where the skeleton says that they start. */
static bool try_sections(Task *task, const Libdw *libdw, DebugSections own,
                         const DebugSections *binary, Die *skeleton, SplitUnit *split)
{
    if (!own.contents[DEBUG_INFO].left)
        return true;
    uint64_t addresses = die_number(libdw, skeleton, DW_AT_GNU_addr_base, 0);
    addresses = die_number(libdw, skeleton, DW_AT_addr_base, addresses);
    uint64_t ranges = die_number(libdw, skeleton, DW_AT_GNU_ranges_base, 0);
    own.contents[DEBUG_ADDR] = cursor_from(binary->contents[DEBUG_ADDR], addresses);
    own.contents[DEBUG_RANGES] = cursor_from(binary->contents[DEBUG_RANGES], ranges);
    dwarf_handle_destroy(&split->handle);
    TRY(dwarf_handle_open(task, libdw, &own, &split->handle));
    for (void *unit = NULL;
         !split->found && libdw->dwarf_get_units(split->handle.dwarf, unit, &unit, NULL, NULL,
                                                 &split->tree.root, NULL) == 0;)
        split->found = id_of_unit(libdw, unit) == id_of_unit(libdw, skeleton->unit);
    libdw->dwarf_lowpc(skeleton, &split->tree.base);
    return true;
}

bool split_unit_open(Task *task, const DebugInfo *info, Die *skeleton, SplitUnit *split)
{
    const Libdw *libdw = &info->libdw;
    const ElfFile *file = info->file;
    const DebugSections *sections = &info->sections;
    const Companion *package = &info->package;
    DebugSections packed = package->sections;
    if (narrow_to_unit(&package->file.elf, id_of_unit(libdw, skeleton->unit), &packed))
        TRY(try_sections(task, libdw, packed, sections, skeleton, split));

    /* It is where the compiler wrote it, has moved along with the binary, or was archived. */
    const char *name = split_unit_name(libdw, skeleton);
    const char *compiled_in = name[0] == '/' ? NULL : die_string(libdw, skeleton, DW_AT_comp_dir);
    int beside = folder_length(file->path, (int)strlen(file->path));
    Companion *object = &split->object;
    format_path(object->place, ".dwo/%016" PRIx64 ".dwo", id_of_unit(libdw, skeleton->unit));
    char paths[4][PATH_MAX];
    const bool fits[] = {format_path(paths[0], "%s/%s", compiled_in ? compiled_in : "", name),
                         format_path(paths[1], "%.*s/%s", beside, file->path, name),
                         format_path(paths[2], "%.*s/%s", beside, file->path, base_name(name)),
                         path_in_root(info, object, paths[3])};
    for (size_t i = 0; i < COUNT_OF(paths) && !split->found; i++) {
        if (!fits[i])
            continue;
        split_unit_destroy(split);
        TRY(elf_file_open(task, paths[i], &object->file, NULL));
        TRY(debug_sections_read(task, &object->file.elf, ".dwo", 1, &object->sections));
        TRY(try_sections(task, libdw, object->sections, sections, skeleton, split));
    }
    return true;
}
