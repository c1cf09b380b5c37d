#include "lines/libdw.h"

#include "base/library.h"

#include <dlfcn.h>

/* How libelf's Elf_Data starts. */
struct ElfData {
    const void *bytes;
    int type;
    unsigned version;
    size_t size;
};

bool libdw_load(Task *task, Libdw *libdw)
{
#define IMPORT(name)                                                                               \
    {                                                                                              \
        #name, (void *)&libdw->name                                                                \
    }
    const Import imports[] = {
        IMPORT(elf_version),     IMPORT(elf_memory),        IMPORT(elf_nextscn),
        IMPORT(elf_rawdata),     IMPORT(elf_getdata),       IMPORT(elf_end),
        IMPORT(dwarf_begin_elf), IMPORT(dwarf_setalt),      IMPORT(dwarf_end),
        IMPORT(dwarf_errmsg),    IMPORT(dwarf_get_units),   IMPORT(dwarf_cu_info),
        IMPORT(dwarf_dieoffset), IMPORT(dwarf_offdie),      IMPORT(dwarf_child),
        IMPORT(dwarf_siblingof), IMPORT(dwarf_tag),         IMPORT(dwarf_lowpc),
        IMPORT(dwarf_ranges),    IMPORT(dwarf_attr),        IMPORT(dwarf_formstring),
        IMPORT(dwarf_formudata), IMPORT(dwarf_formref_die),
    };
#undef IMPORT
    if (!library_load("libdw.so.1", imports, COUNT_OF(imports)))
        return fail_dwarf(task, "libdw (package libdw1) can't be loaded: %s", dlerror());
    libdw->elf_version(EV_CURRENT);
    return true;
}

/* libelf gets a file whose sections have one byte each, and is then pointed at their contents. */
bool dwarf_handle_open(Task *task, const Libdw *libdw, const DebugSections *sections,
                       DwarfHandle *handle)
{
    enum { DWARF_C_READ = 0 };
    handle->libdw = libdw;
    TRY(elf_writer_init(task, &handle->headers, sections->target));
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        Section section = {.name = DEBUG_SECTION_NAMES[i],
                           .type = SHT_PROGBITS,
                           .contents = {.at = (const uint8_t *)"", .left = 1}};
        TRY(elf_writer_add_section(task, &handle->headers, &section));
    }
    Cursor image;
    TRY(elf_writer_finish(task, &handle->headers, &image));
    handle->elf = libdw->elf_memory(image.at, image.left);
    void *section = NULL;
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        section = libdw->elf_nextscn(handle->elf, section);
        /* Older versions of libdw read the second, and newer ones the first. */
        struct ElfData *raw = libdw->elf_rawdata(section, NULL);
        struct ElfData *converted = libdw->elf_getdata(section, NULL);
        if (!raw || !converted)
            return fail_memory(task);
        raw->bytes = converted->bytes = sections->contents[i].at;
        raw->size = converted->size = sections->contents[i].left;
    }
    handle->dwarf = libdw->dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL);
    return handle->dwarf || fail_libdw(task, libdw);
}

void dwarf_handle_destroy(DwarfHandle *handle)
{
    if (handle->dwarf)
        handle->libdw->dwarf_end(handle->dwarf);
    if (handle->elf)
        handle->libdw->elf_end(handle->elf);
    elf_writer_destroy(&handle->headers);
    *handle = (DwarfHandle){0};
}

const char *die_string(const Libdw *libdw, Die *die, unsigned code)
{
    Attribute attribute;
    return libdw->dwarf_formstring(libdw->dwarf_attr(die, code, &attribute));
}

uint64_t die_number(const Libdw *libdw, Die *die, unsigned code, uint64_t otherwise)
{
    Attribute attribute;
    uint64_t value;
    return libdw->dwarf_formudata(libdw->dwarf_attr(die, code, &attribute), &value) == 0
               ? value
               : otherwise;
}

bool die_reference(const Libdw *libdw, Die *die, unsigned code, Die *target)
{
    Attribute attribute;
    if (!libdw->dwarf_attr(die, code, &attribute))
        return false;
    /* Both refer to the supplement, but libdw 0.188 looks for DWARF 5's form in the main file. */
    enum { DW_FORM_ref_sup4 = 0x1c, DW_FORM_GNU_ref_alt = 0x1f20 };
    if (attribute.form == DW_FORM_ref_sup4)
        attribute.form = DW_FORM_GNU_ref_alt;
    return libdw->dwarf_formref_die(&attribute, target);
}
