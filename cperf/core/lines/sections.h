/* The DWARF sections that lines and inline chains are read from, decompressed. */
#pragma once

#include "elf/elf.h"
#include "lines/jobs.h"

typedef enum {
    DEBUG_INFO, /* first, as it is the largest and takes longest to decompress */
    DEBUG_LINE,
    DEBUG_STR,
    DEBUG_RNGLISTS,
    DEBUG_RANGES,
    DEBUG_ABBREV,
    DEBUG_STR_OFFSETS,
    DEBUG_LINE_STR,
    DEBUG_ADDR,
    DEBUG_SECTION_COUNT
} DebugSection;

extern const char *const DEBUG_SECTION_NAMES[DEBUG_SECTION_COUNT];

/* All zeros is a file without any. A decompressed section is followed by zeros, as a mapped file
 * is: libdw relies on a string having an end. */
typedef struct {
    Target target;
    Cursor contents[DEBUG_SECTION_COUNT];
    uint8_t *decompressed[DEBUG_SECTION_COUNT]; /* what is to be freed */
} DebugSections;

/* Reads one section, if the file has it. The caller frees `decompressed`, even after a failure. */
bool debug_section_read(Task *task, const Elf *elf, const char *name, Cursor *contents,
                        uint8_t **decompressed);

/* `suffix` ends the sections' names: "" or ".dwo". The result points into the file. */
bool debug_sections_read(Task *task, const Elf *elf, const char *suffix, size_t workers,
                         DebugSections *sections);
void debug_sections_destroy(DebugSections *sections);
