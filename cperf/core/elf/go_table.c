#include "elf/go_table.h"

#include "base/text.h"

static const uint32_t MAGIC_1_18 = 0xfffffff0;
static const uint32_t MAGIC_1_20 = 0xfffffff1;

/* Words of the runtime's "moduledata", which points at the table and says where the code is. */
enum {
    MODULE_HEADER = 0,
    MODULE_NAMES = 1,
    MODULE_LAST_ADDRESS = 21,
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40,
    MODULE_FUNCTION_DATA_1_27 = 43,
    MODULE_WORDS = MODULE_FUNCTION_DATA_1_27 + 2
};

enum { INDEX_ENTRY_SIZE = 8 };

/* The work on each is linear in the file's size. */
enum { MAX_CANDIDATES = 8 };

static size_t word_size(const Elf *elf)
{
    return elf->target.wide ? 8 : 4;
}

typedef struct {
    uint64_t address;
    uint64_t pointer;
} Relocation;

/* Moves to the next relocation that names no symbol. In a position-independent file, a linker may
 * leave a pointer's value only there. */
static bool next_relocation(const Elf *elf, Cursor *entries, Relocation *relocation)
{
    while (entries->left) {
        relocation->address = elf_word(elf, entries);
        uint64_t info = elf_word(elf, entries);
        relocation->pointer = elf_word(elf, entries);
        if (!(elf->target.wide ? ELF64_R_SYM(info) : ELF32_R_SYM(info)))
            return !entries->overrun;
    }
    return false;
}

static Cursor relocations_of(const Elf *elf)
{
    const Section *section = elf_section_named(elf, ".rela.dyn");
    section = section ? section : elf_section_named(elf, ".rela");
    return section ? section->contents : (Cursor){0};
}

static void read_module(const Elf *elf, uint64_t address, uint64_t words[MODULE_WORDS])
{
    Cursor module = elf_bytes_at(elf, address);
    for (size_t i = 0; i < MODULE_WORDS; i++)
        words[i] = elf_word(elf, &module);
    Cursor entries = relocations_of(elf);
    for (Relocation each; next_relocation(elf, &entries, &each);)
        if (each.address - address < MODULE_WORDS * word_size(elf))
            words[(each.address - address) / word_size(elf)] = each.pointer;
}

/* It starts with pointers to the header and to the names. False, with no error, if none does. */
static bool find_module(const Elf *elf, uint64_t header, uint64_t names,
                        uint64_t words[MODULE_WORDS])
{
    /* Since Go 1.26, it has a section of its own. */
    const Section *data = elf_section_named(elf, ".go.module");
    data = data ? data : elf_section_named(elf, ".noptrdata");
    if (!data)
        return false;
    uint64_t address = 0;
    for (Cursor rest = data->contents; rest.left && !address;) {
        uint64_t here = data->address + (data->contents.left - rest.left);
        if (elf_word(elf, &rest) == header && elf_word(elf, (Cursor[]){rest}) == names)
            address = here;
    }
    Cursor entries = relocations_of(elf);
    for (Relocation each; !address && next_relocation(elf, &entries, &each);)
        if (each.pointer == header && each.address - data->address < data->size)
            address = each.address;
    read_module(elf, address, words);
    return words[MODULE_HEADER] == header && words[MODULE_NAMES] == names;
}

/* Releases have moved this pointer without changing the table's magic number. Since Go 1.26 it
 * points into the table, and the table's end comes next, which shows which word it is. In a layout
 * that isn't known, inlined code gets no lines rather than wrong ones. */
static Cursor function_data_of(const Elf *elf, const GoTable *table, Cursor all,
                               const uint64_t words[MODULE_WORDS])
{
    static const size_t PLACES[] = {MODULE_FUNCTION_DATA_1_27, MODULE_FUNCTION_DATA_1_20};
    if (!elf_section_named(elf, ".go.module"))
        return elf_bytes_at(
            elf, words[table->is_1_20 ? MODULE_FUNCTION_DATA_1_20 : MODULE_FUNCTION_DATA_1_18]);
    for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
        uint64_t start = words[PLACES[i]] - words[MODULE_HEADER];
        uint64_t end = words[PLACES[i] + 1] - words[MODULE_HEADER];
        if (start < end && end <= all.left)
            return cursor_range(all, start, end - start);
    }
    return (Cursor){0};
}

/* False, with no error, if no table that the program uses starts there. */
static bool read_header(const Elf *elf, Cursor all, uint64_t address, GoTable *table)
{
    Cursor header = all;
    uint32_t magic = cursor_u32(&header);
    cursor_u16(&header);
    *table = (GoTable){.quantum = cursor_u8(&header), .is_1_20 = magic == MAGIC_1_20};
    if (cursor_u8(&header) != word_size(elf) || !table->quantum)
        return false;
    uint64_t count = elf_word(elf, &header);
    cursor_take(&header, 2 * word_size(elf));
    Cursor *parts[] = {&table->names, &table->units, &table->files, &table->values};
    uint64_t names = elf_word(elf, &header);
    uint64_t start = names;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        uint64_t end = elf_word(elf, &header);
        *parts[i] = cursor_range(all, start, end - start);
        if (parts[i]->overrun)
            return false;
        start = end;
    }
    table->functions = cursor_from(all, start);
    uint64_t words[MODULE_WORDS];
    if (count >= table->functions.left / INDEX_ENTRY_SIZE ||
        !find_module(elf, address, address + names, words))
        return false;
    table->count = (size_t)count;
    table->text = words[MODULE_TEXT];
    table->function_data = function_data_of(elf, table, all, words);
    /* If a linker has put code of its own among Go's, the later functions are somewhere else. */
    uint64_t end = go_function_address(table, table->count);
    return end == words[MODULE_LAST_ADDRESS] && end - table->text <= elf->file.left;
}

/* Some linkers merge the table's own section into another. */
static bool search_section(const Elf *elf, const Section *section, GoTable *table)
{
    const uint8_t *bytes = section->contents.at;
    size_t tries = 0;
    for (size_t at = 0; at + 8 <= section->contents.left && tries < MAX_CANDIDATES; at += 4) {
        uint32_t magic = load_u32(bytes + at, elf->target.big_endian);
        if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || bytes[at + 4] || bytes[at + 5] ||
            bytes[at + 7] != word_size(elf))
            continue;
        tries++;
        if (read_header(elf, cursor_from(section->contents, at), section->address + at, table))
            return true;
    }
    return false;
}

bool go_table_open(Task *task, const Elf *elf, GoTable *table)
{
    static const char *const PLACES[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    *table = (GoTable){0};
    if (!elf_section_named(elf, ".noptrdata"))
        return true;
    const Section *section = NULL;
    for (size_t i = 0; i < COUNT_OF(PLACES) && !section; i++)
        section = elf_section_named(elf, PLACES[i]);
    if (section && search_section(elf, section, table))
        return true;
    *table = (GoTable){0};
    return fail_at(task, 0, "is damaged, or older than Go 1.18, or has an unknown layout");
}

uint64_t go_function_address(const GoTable *table, size_t index)
{
    Cursor entry = cursor_from(table->functions, (uint64_t)index * INDEX_ENTRY_SIZE);
    return table->text + cursor_u32(&entry);
}

static Cursor next_values(const GoTable *table, Cursor *fields)
{
    uint32_t offset = cursor_u32(fields);
    return offset ? cursor_from(table->values, offset) : (Cursor){0};
}

bool go_function(const GoTable *table, size_t index, GoFunction *function)
{
    enum { INLINED_VALUES = 2, INLINED_DATA = 3 };
    Cursor entry = cursor_from(table->functions, (uint64_t)index * INDEX_ENTRY_SIZE);
    uint32_t start = cursor_u32(&entry);
    Cursor fields = cursor_from(table->functions, cursor_u32(&entry));
    uint32_t end = cursor_u32(&entry);
    if (cursor_u32(&fields) != start || end < start)
        return false;
    *function = (GoFunction){table->text + start, end - start, .name_at = cursor_u32(&fields)};
    cursor_u64(&fields); /* the size of its arguments, and where it runs deferred calls */
    function->frame_sizes = next_values(table, &fields);
    function->files = next_values(table, &fields);
    function->lines = next_values(table, &fields);
    uint64_t values_count = cursor_u32(&fields);
    function->unit = cursor_u32(&fields);
    cursor_take(&fields, table->is_1_20 ? 7 : 3);
    uint64_t data_count = cursor_u8(&fields);
    Cursor values = cursor_from(cursor_take(&fields, 4 * values_count), 4UL * INLINED_VALUES);
    Cursor data = cursor_from(cursor_take(&fields, 4 * data_count), 4UL * INLINED_DATA);
    function->inlined = next_values(table, &values);
    if (data.left)
        function->calls = cursor_from(table->function_data, cursor_u32(&data));
    return !fields.overrun && function->name_at < table->names.left;
}

const char *go_string(Cursor strings, uint64_t offset)
{
    if (offset >= strings.left || (offset && strings.at[offset - 1]))
        return NULL;
    strings = cursor_from(strings, offset);
    const char *text = cursor_string(&strings);
    return *text ? text : NULL;
}
