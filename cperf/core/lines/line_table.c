#include "lines/line_table.h"

#include "base/leb128.h"
#include "base/text.h"

enum {
    DW_FORM_data2 = 0x05,
    DW_FORM_data4 = 0x06,
    DW_FORM_data8 = 0x07,
    DW_FORM_string = 0x08,
    DW_FORM_block = 0x09,
    DW_FORM_data1 = 0x0b,
    DW_FORM_strp = 0x0e,
    DW_FORM_udata = 0x0f,
    DW_FORM_data16 = 0x1e,
    DW_FORM_line_strp = 0x1f,
};
enum { DW_LNCT_path = 1, DW_LNCT_directory_index = 2, DW_LNCT_MD5 = 5 };
enum {
    DW_LNS_extended_op = 0,
    DW_LNS_copy = 1,
    DW_LNS_advance_pc = 2,
    DW_LNS_advance_line = 3,
    DW_LNS_set_file = 4,
    DW_LNS_const_add_pc = 8,
    DW_LNS_fixed_advance_pc = 9,
};
enum { DW_LNE_end_sequence = 1, DW_LNE_set_address = 2 };
enum { MD5_SIZE = 16 };

typedef struct {
    const DebugSections *sections;
    Cursor bytes;
    bool is_dwarf64;
} HeaderReader;

static uint64_t read_offset(const HeaderReader *header, Cursor *bytes)
{
    return header->is_dwarf64 ? cursor_u64(bytes) : cursor_u32(bytes);
}

/* A field of a DWARF 5 entry, as whichever of these its form gives. */
typedef struct {
    const char *string;
    uint64_t number;
    Cursor bytes;
} Value;

static Value read_value(HeaderReader *header, uint64_t form)
{
    Cursor *bytes = &header->bytes;
    switch (form) {
    case DW_FORM_string:
        return (Value){.string = cursor_string(bytes)};
    case DW_FORM_strp:
    case DW_FORM_line_strp: {
        Cursor strings =
            header->sections->contents[form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR];
        cursor_take(&strings, read_offset(header, bytes));
        Value value = {.string = cursor_string(&strings)};
        bytes->overrun |= strings.overrun;
        return value;
    }
    case DW_FORM_udata:
        return (Value){.number = cursor_uleb128(bytes)};
    case DW_FORM_data1:
        return (Value){.number = cursor_u8(bytes)};
    case DW_FORM_data2:
        return (Value){.number = cursor_u16(bytes)};
    case DW_FORM_data4:
        return (Value){.number = cursor_u32(bytes)};
    case DW_FORM_data8:
        return (Value){.number = cursor_u64(bytes)};
    case DW_FORM_data16:
        return (Value){.bytes = cursor_take(bytes, MD5_SIZE)};
    case DW_FORM_block:
        return (Value){.bytes = cursor_take(bytes, cursor_uleb128(bytes))};
    default:
        bytes->overrun = true;
        return (Value){0};
    }
}

/* From DWARF 5, a list starts with the kinds and forms of its entries' fields. */
static bool read_entries(Task *task, HeaderReader *header, PathEntries *entries)
{
    Cursor *bytes = &header->bytes;
    uint64_t kinds[UINT8_MAX];
    uint64_t forms[UINT8_MAX];
    size_t field_count = cursor_u8(bytes);
    for (size_t i = 0; i < field_count; i++) {
        kinds[i] = cursor_uleb128(bytes);
        forms[i] = cursor_uleb128(bytes);
    }
    for (uint64_t left = cursor_uleb128(bytes); left && field_count && !bytes->overrun; left--) {
        PathEntry entry = {0};
        for (size_t i = 0; i < field_count; i++) {
            Value value = read_value(header, forms[i]);
            if (kinds[i] == DW_LNCT_path)
                entry.name = value.string;
            else if (kinds[i] == DW_LNCT_directory_index)
                entry.directory = value.number;
            else if (kinds[i] == DW_LNCT_MD5)
                entry.md5 = value.bytes;
        }
        TRY(vec_push(task, entries, entry));
    }
    return true;
}

/* Before DWARF 5, both lists count from 1, and directory 0 is the unit's. */
static bool read_old_entries(Task *task, Cursor *bytes, const char *compiled_in, LineTable *table)
{
    TRY(vec_push(task, &table->directories, (PathEntry){.name = compiled_in}));
    for (const char *name; *(name = cursor_string(bytes));)
        TRY(vec_push(task, &table->directories, (PathEntry){.name = name}));
    TRY(vec_push(task, &table->files, (PathEntry){0}));
    for (const char *name; *(name = cursor_string(bytes));) {
        PathEntry entry = {name, .directory = cursor_uleb128(bytes)};
        cursor_uleb128(bytes); /* its time and size, which compilers leave at 0 */
        cursor_uleb128(bytes);
        TRY(vec_push(task, &table->files, entry));
    }
    return true;
}

static bool damaged(Task *task)
{
    return fail_dwarf(task, "its .debug_line is damaged, or of a newer kind");
}

bool line_table_open(Task *task, const DebugSections *sections, uint64_t offset,
                     const char *compiled_in, LineTable *table)
{
    Cursor rest = cursor_from(sections->contents[DEBUG_LINE], offset);
    uint64_t length = cursor_u32(&rest);
    HeaderReader header = {sections, .is_dwarf64 = length == UINT32_MAX};
    Cursor unit = cursor_take(&rest, header.is_dwarf64 ? cursor_u64(&rest) : length);
    uint16_t version = cursor_u16(&unit);
    cursor_take(&unit, version >= 5 ? 2 : 0); /* the sizes of addresses and segment selectors */
    header.bytes = cursor_take(&unit, read_offset(&header, &unit));
    table->program = unit;

    Cursor *bytes = &header.bytes;
    table->instruction_size = cursor_u8(bytes);
    cursor_take(bytes, version >= 4 ? 2 : 1); /* operations per instruction, and default_is_stmt */
    table->line_base = (int8_t)cursor_u8(bytes);
    table->line_range = cursor_u8(bytes);
    table->operand_counts = cursor_take(bytes, (uint64_t)cursor_u8(bytes) - 1);
    if (version < 2 || version > 5 || !table->line_range)
        return damaged(task);
    if (version < 5) {
        TRY(read_old_entries(task, bytes, compiled_in, table));
    } else {
        TRY(read_entries(task, &header, &table->directories));
        TRY(read_entries(task, &header, &table->files));
    }
    return !bytes->overrun || damaged(task);
}

void line_table_destroy(LineTable *table)
{
    free(table->directories.items);
    free(table->files.items);
}

/* The registers of DWARF's state machine that matter here. */
typedef struct {
    uint64_t address;
    uint32_t file;
    uint32_t line;
    bool ends_sequence;
} Row;

/* Runs the program until it gives a row. At its end this returns false, which is no error. */
static bool next_row(const LineTable *table, Cursor *program, Row *row)
{
    unsigned first_special = (unsigned)table->operand_counts.left + 1;
    while (program->left) {
        unsigned opcode = cursor_u8(program);
        if (opcode >= first_special) {
            unsigned step = opcode - first_special;
            row->address += (uint64_t)(step / table->line_range) * table->instruction_size;
            row->line += (uint32_t)table->line_base + step % table->line_range;
            return true;
        }
        switch (opcode) {
        case DW_LNS_extended_op: {
            Cursor operands = cursor_take(program, cursor_uleb128(program));
            uint8_t extended = cursor_u8(&operands);
            if (extended == DW_LNE_set_address)
                row->address = operands.left == 4 ? cursor_u32(&operands) : cursor_u64(&operands);
            row->ends_sequence = extended == DW_LNE_end_sequence;
            if (row->ends_sequence)
                return true;
            break;
        }
        case DW_LNS_copy:
            return true;
        case DW_LNS_advance_pc:
            row->address += cursor_uleb128(program) * table->instruction_size;
            break;
        case DW_LNS_advance_line:
            row->line += (uint32_t)cursor_sleb128(program);
            break;
        case DW_LNS_set_file:
            row->file = (uint32_t)cursor_uleb128(program);
            break;
        case DW_LNS_const_add_pc:
            row->address += (uint64_t)((UINT8_MAX - first_special) / table->line_range) *
                            table->instruction_size;
            break;
        case DW_LNS_fixed_advance_pc:
            row->address += cursor_u16(program);
            break;
        default:
            for (unsigned left = table->operand_counts.at[opcode - 1]; left; left--)
                cursor_uleb128(program);
        }
    }
    return false;
}

/* A row holds from its address to the next row's. Where sequences overlap, the first counts. */
bool line_table_find_rows(Task *task, const LineTable *table, const Elf *elf, Queries queries)
{
    Cursor program = table->program;
    for (size_t missing = queries.size; missing && program.left;) {
        Row row = {.file = 1, .line = 1};
        next_row(table, &program, &row);
        size_t next =
            starts_in_code(elf, row.address) ? queries_below(queries, row.address) : queries.size;
        for (Row before = row; missing && !row.ends_sequence && next_row(table, &program, &row);
             before = row) {
            for (; next < queries.size && queries.items[next].address < row.address; next++) {
                Query *query = &queries.items[next];
                if (query->has_row)
                    continue;
                query->has_row = true;
                query->file = before.file;
                query->line = before.line;
                missing--;
            }
        }
    }
    return !program.overrun || damaged(task);
}

/* Drops "./" and doubled slashes, so that units agree on a header's path. ".." has to stay, as it
 * may follow a symbolic link. */
static void simplify_path(char *path)
{
    char *out = path;
    for (const char *in = path; *in;) {
        bool starts_part = out == path || out[-1] == '/';
        if (starts_part && starts_with(in, "./"))
            in += 2;
        else if (starts_part && *in == '/' && in != path)
            in++;
        else
            *out++ = *in++;
    }
    *out = '\0';
}

/* `path` as seen from one of the table's directories. */
static char *path_in(Task *task, const LineTable *table, uint64_t directory, const char *path,
                     Arena *arena)
{
    const char *folder =
        directory < table->directories.size ? table->directories.items[directory].name : NULL;
    if (path[0] == '/' || !folder || !*folder)
        return arena_string(task, arena, path);
    return arena_format(task, arena, "%s/%s", folder, path);
}

static bool describe_file(Task *task, const LineTable *table, PathEntry *entry, Arena *arena)
{
    char *path = path_in(task, table, entry->directory, entry->name, arena);
    if (path && entry->directory != 0)
        path = path_in(task, table, 0, path, arena);
    TRY(entry->described.file = path);
    simplify_path(path);

    /* An assembler fills in zeros for the files whose checksums it wasn't told. */
    BuildId md5 = build_id_from(entry->md5);
    if (entry->md5.left == MD5_SIZE && md5.size)
        TRY(entry->described.checksum = arena_string(task, arena, build_id_hex(&md5).text));
    return true;
}

bool line_table_name_file(Task *task, LineTable *table, uint64_t file, Arena *arena,
                          SourceFrame *frame)
{
    if (file >= table->files.size)
        return true;
    PathEntry *entry = &table->files.items[file];
    if (entry->name && !entry->described.file)
        TRY(describe_file(task, table, entry, arena));
    frame->file = entry->described.file;
    frame->checksum = entry->described.checksum;
    return true;
}
