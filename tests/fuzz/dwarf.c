/* Fuzzes the readers of compressed sections and line tables, and the walk over libdw's tree. */
#include "fuzz.h"

#include "lines/unit.h"

enum { QUERY_COUNT = 128, QUERY_STEP = 2 };

static bool ask_unit(Task *task, const DebugInfo *info, Die root, uint64_t start)
{
    Query queries[QUERY_COUNT];
    InlineChain chains[QUERY_COUNT] = {0};
    for (size_t i = 0; i < QUERY_COUNT; i++)
        queries[i] = (Query){start + i * QUERY_STEP, .index = i};
    CLEANUP(arena_destroy) Arena arena = {0};
    const char *lost_file = NULL;
    TRY(unit_look_up(task, info, root, (Queries){queries, QUERY_COUNT}, &arena, chains,
                     &lost_file));
    for (size_t i = 0; i < QUERY_COUNT; i++) {
        FOR_EACH (frame, chains[i]) {
            touch(frame->function);
            touch(frame->file);
            CHECK(!frame->checksum || strlen(frame->checksum) == 32);
        }
    }
    return true;
}

static bool ask_units(Task *task, DebugInfo *info)
{
    const Libdw *libdw = &info->libdw;
    CLEANUP(dwarf_handle_destroy) DwarfHandle handle = {0};
    TRY(debug_sections_read(task, &info->file->elf, "", 1, &info->sections));
    TRY(dwarf_handle_open(task, libdw, &info->sections, &handle));
    const Section *text = elf_section_named(&info->file->elf, ".text");
    Die root;
    for (void *unit = NULL;
         text && libdw->dwarf_get_units(handle.dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        if (root.address && !split_unit_name(libdw, &root)) /* which would open a path */
            TRY(ask_unit(task, info, root, text->address));
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { ZEROS_AFTER = 64 }; /* as a mapped file has */
    static cperf_error error;
    static ElfFile file;
    Control control;
    Task task = task_begin(&control, NULL, &error);
    AUTO_FREE uint8_t *copy = allocate(&task, size + ZEROS_AFTER, 1);
    DebugInfo info = {.file = &file};
    CHECK(copy && libdw_load(&task, &info.libdw));
    memcpy(copy, data, size);
    if (elf_parse(&task, &file.elf, (Cursor){.at = copy, .left = size}))
        CHECK(ask_units(&task, &info) || error.kind == CPERF_ERROR_TOOL);
    debug_sections_destroy(&info.sections);
    elf_destroy(&file.elf);
    return 0;
}
