/* The part of elfutils' libdw that cperf uses, which is its reader of .debug_info's tree.
 *
 * libdw never opens, maps or decompresses a file: it is given sections that are in memory already.
 * So it touches no mapping but cperf's own, and all threads share one copy of the sections. */
#pragma once

#include "elf/writer.h"
#include "lines/sections.h"

enum {
    DW_TAG_class_type = 0x02,
    DW_TAG_lexical_block = 0x0b,
    DW_TAG_structure_type = 0x13,
    DW_TAG_inlined_subroutine = 0x1d,
    DW_TAG_module = 0x1e,
    DW_TAG_catch_block = 0x25,
    DW_TAG_subprogram = 0x2e,
    DW_TAG_try_block = 0x32,
    DW_TAG_namespace = 0x39,

    DW_AT_name = 0x03,
    DW_AT_stmt_list = 0x10,
    DW_AT_language = 0x13,
    DW_AT_comp_dir = 0x1b,
    DW_AT_producer = 0x25,
    DW_AT_abstract_origin = 0x31,
    DW_AT_decl_line = 0x3b,
    DW_AT_specification = 0x47,
    DW_AT_call_file = 0x58,
    DW_AT_call_line = 0x59,
    DW_AT_linkage_name = 0x6e,
    DW_AT_addr_base = 0x73,
    DW_AT_dwo_name = 0x76,
    DW_AT_MIPS_linkage_name = 0x2007,
    DW_AT_GNU_dwo_name = 0x2130,
    DW_AT_GNU_ranges_base = 0x2132,
    DW_AT_GNU_addr_base = 0x2133,
};

/* A debugging information entry. This and Attribute have the layouts that libdw's ABI fixes. */
typedef struct {
    void *address;
    void *unit;
    void *abbreviation; /* NULL until libdw looks it up */
    long padding;
} Die;

typedef struct {
    unsigned code;
    unsigned form;
    unsigned char *value;
    void *unit;
} Attribute;

/* Each has its name in libelf or libdw. */
typedef struct {
    unsigned (*elf_version)(unsigned version);
    void *(*elf_memory)(const void *image, size_t size);
    void *(*elf_nextscn)(void *elf, void *section);
    struct ElfData *(*elf_rawdata)(void *section, void *previous);
    struct ElfData *(*elf_getdata)(void *section, void *previous);
    int (*elf_end)(void *elf);
    void *(*dwarf_begin_elf)(void *elf, int command, void *group);
    void (*dwarf_setalt)(void *dwarf, void *supplement);
    int (*dwarf_end)(void *dwarf);
    const char *(*dwarf_errmsg)(int error);
    int (*dwarf_get_units)(void *dwarf, void *unit, void **next, void *, void *, Die *root, void *);
    int (*dwarf_cu_info)(void *unit, void *, void *, Die *root, void *, uint64_t *id, void *,
                         void *);
    uint64_t (*dwarf_dieoffset)(Die *die);
    Die *(*dwarf_offdie)(void *dwarf, uint64_t offset, Die *die);
    int (*dwarf_child)(Die *die, Die *child);
    int (*dwarf_siblingof)(Die *die, Die *sibling);
    int (*dwarf_tag)(Die *die);
    int (*dwarf_lowpc)(Die *die, uint64_t *address);
    ptrdiff_t (*dwarf_ranges)(Die *die, ptrdiff_t at, uint64_t *base, uint64_t *start,
                              uint64_t *end);
    Attribute *(*dwarf_attr)(Die *die, unsigned code, Attribute *attribute);
    const char *(*dwarf_formstring)(Attribute *attribute);
    int (*dwarf_formudata)(Attribute *attribute, uint64_t *value);
    Die *(*dwarf_formref_die)(Attribute *attribute, Die *die);
} Libdw;

bool libdw_load(Task *task, Libdw *libdw);
#define fail_libdw(task, libdw) fail_dwarf(task, "libdw says: %s", (libdw)->dwarf_errmsg(-1))

/* libdw's handle on some sections, for one thread at a time. All zeros may be destroyed. */
typedef struct {
    const Libdw *libdw;
    ElfWriter headers;
    void *elf;
    void *dwarf;
} DwarfHandle;

bool dwarf_handle_open(Task *task, const Libdw *libdw, const DebugSections *sections,
                       DwarfHandle *handle);
void dwarf_handle_destroy(DwarfHandle *handle);

/* These give NULL, `otherwise` or false, with no error, if the entry lacks the attribute. */
const char *die_string(const Libdw *libdw, Die *die, unsigned code);
uint64_t die_number(const Libdw *libdw, Die *die, unsigned code, uint64_t otherwise);
bool die_reference(const Libdw *libdw, Die *die, unsigned code, Die *target);
