#include "lines/sections.h"

#include "base/library.h"
#include "base/text.h"

#include <stdio.h>

const char *const DEBUG_SECTION_NAMES[] = {
    [DEBUG_INFO] = ".debug_info",
    [DEBUG_LINE] = ".debug_line",
    [DEBUG_STR] = ".debug_str",
    [DEBUG_RNGLISTS] = ".debug_rnglists",
    [DEBUG_RANGES] = ".debug_ranges",
    [DEBUG_ABBREV] = ".debug_abbrev",
    [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [DEBUG_LINE_STR] = ".debug_line_str",
    [DEBUG_ADDR] = ".debug_addr",
};

enum { COMPRESSED_BY_ZLIB = 1, COMPRESSED_BY_ZSTD = 2 };
/* Twice what zlib can reach. A section that claims more is taken to be damaged. */
enum { MAX_COMPRESSION_RATIO = 2048 };
enum { PADDING = 64, MAX_NAME_SIZE = 32 };

/* These three return whether the input gave exactly `size` bytes. They record no error. */
static bool inflate_with_libdeflate(Cursor input, uint8_t *output, size_t size)
{
    void *(*create)(void);
    int (*decompress)(void *, const void *, size_t, void *, size_t, size_t *);
    void (*destroy)(void *);
    const Import imports[] = {{"libdeflate_alloc_decompressor", (void *)&create},
                              {"libdeflate_zlib_decompress", (void *)&decompress},
                              {"libdeflate_free_decompressor", (void *)&destroy}};
    void *state = library_load("libdeflate.so.0", imports, COUNT_OF(imports)) ? create() : NULL;
    if (!state)
        return false;
    int status = decompress(state, input.at, input.left, output, size, NULL);
    destroy(state);
    return status == 0;
}

static bool inflate_with_zlib(Cursor input, uint8_t *output, size_t size)
{
    int (*uncompress)(uint8_t *, unsigned long *, const uint8_t *, unsigned long);
    unsigned long made = size;
    return library_load("libz.so.1", &(Import){"uncompress", (void *)&uncompress}, 1) &&
           uncompress(output, &made, input.at, input.left) == 0 && made == size;
}

static bool decompress_zstd(Cursor input, uint8_t *output, size_t size)
{
    size_t (*decompress)(void *, size_t, const void *, size_t);
    return library_load("libzstd.so.1", &(Import){"ZSTD_decompress", (void *)&decompress}, 1) &&
           decompress(output, size, input.at, input.left) == size;
}

static bool decompress(uint32_t method, Cursor input, uint8_t *output, size_t size)
{
    /* Inflating is most of the work on a distribution's debug file, and libdeflate does it in half
     * of zlib's time. But only zlib comes with libdw. */
    if (method == COMPRESSED_BY_ZLIB)
        return inflate_with_libdeflate(input, output, size) ||
               inflate_with_zlib(input, output, size);
    return method == COMPRESSED_BY_ZSTD && decompress_zstd(input, output, size);
}

/* In a .dwo, gcc gives each type unit a section of its own, before the compile unit's. */
static const Section *last_section_named(const Elf *elf, const char *name)
{
    const Section *last = NULL;
    FOR_EACH (section, elf->sections)
        last = equal(section->name, name) ? section : last;
    return last;
}

bool debug_section_read(Task *task, const Elf *elf, const char *name, Cursor *contents,
                        uint8_t **decompressed)
{
    char old_name[MAX_NAME_SIZE + 1]; /* of a section that was compressed the old GNU way */
    snprintf(old_name, sizeof old_name, ".z%s", name + 1);
    const Section *standard = last_section_named(elf, name);
    const Section *section = standard ? standard : last_section_named(elf, old_name);
    if (!section || !section->contents.left)
        return true;

    Cursor input = section->contents;
    uint32_t method = COMPRESSED_BY_ZLIB;
    uint64_t size;
    if (!standard) {
        input.big_endian = true;
        cursor_take(&input, strlen("ZLIB"));
        size = cursor_u64(&input);
    } else if (section->flags & SHF_COMPRESSED) {
        method = cursor_u32(&input);
        cursor_take(&input, elf->target.wide ? 4 : 0);
        size = elf_word(elf, &input);
        elf_word(elf, &input); /* the alignment */
    } else {
        *contents = input;
        return true;
    }
    if (size / MAX_COMPRESSION_RATIO > input.left || size > SIZE_MAX / 2)
        return fail_dwarf(task, "its %s is damaged", name);
    uint8_t *output = allocate(task, (size_t)size + PADDING, 1);
    TRY(*decompressed = output);
    *contents = (Cursor){output, (size_t)size, .big_endian = elf->target.big_endian};
    return decompress(method, input, output, (size_t)size) ||
           fail_dwarf(task, "its %s can't be decompressed", name);
}

typedef struct {
    const Elf *elf;
    const char *suffix;
    DebugSections *sections;
} Reading;

static bool read_section(Task *task, void *context, size_t index, size_t worker)
{
    (void)worker;
    const Reading *reading = context;
    char name[MAX_NAME_SIZE];
    snprintf(name, sizeof name, "%s%s", DEBUG_SECTION_NAMES[index], reading->suffix);
    return debug_section_read(task, reading->elf, name, &reading->sections->contents[index],
                              &reading->sections->decompressed[index]);
}

bool debug_sections_read(Task *task, const Elf *elf, const char *suffix, size_t workers,
                         DebugSections *sections)
{
    enum { WORTH_THREADS = 1 << 20 };
    sections->target = elf->target;
    return run_dwarf_jobs(task, read_section, &(Reading){elf, suffix, sections},
                          DEBUG_SECTION_COUNT, elf->file.left < WORTH_THREADS ? 1 : workers);
}

void debug_sections_destroy(DebugSections *sections)
{
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        free(sections->decompressed[i]);
}
