#include "lines/addr2line.h"

#include "base/table.h"
#include "tools/process.h"

#include <inttypes.h>

typedef struct {
    Lines lines;
    char *line; /* the one that is next */
    Table strings;
    Arena *arena;
    VEC(SourceFrame) frames;
} Parser;

static void parser_destroy(Parser *parser)
{
    table_destroy(&parser->strings);
    free(parser->frames.items);
}

static bool intern(Task *task, Parser *parser, const char *text, const char **kept)
{
    const StringEntry *entry = table_insert_string(task, &parser->strings, parser->arena, text);
    TRY(entry);
    *kept = equal(text, "??") ? NULL : entry->string;
    return true;
}

static bool is_address(char *line, uint64_t *address)
{
    return line && starts_with(line, "0x") && parse_hex(&line, address) && !*line;
}

/* After an address, each frame has two lines: its function, and "FILE:LINE (discriminator N)". */
static bool parse_frames(Task *task, Parser *parser)
{
    uint64_t next;
    parser->frames.size = 0;
    while ((parser->line = next_line(&parser->lines)) && !is_address(parser->line, &next)) {
        char *place = next_line(&parser->lines);
        char *colon = place ? strrchr(place, ':') : NULL;
        if (!colon)
            continue;
        *colon = '\0';
        SourceFrame frame = {.line = (uint32_t)strtoul(colon + 1, NULL, 10)};
        TRY(intern(task, parser, parser->line, &frame.function) &&
            intern(task, parser, place, &frame.file));
        TRY(vec_push(task, &parser->frames, frame));
    }
    /* Without debug information, it still prints what the symbol table has: a name and a file. */
    const SourceFrame *only = parser->frames.size == 1 ? parser->frames.items : NULL;
    if (only && (!only->file || (!only->line && !strchr(only->file, '/'))))
        parser->frames.size = 0;
    return true;
}

bool addr2line_parse(Task *task, Text *output, const uint64_t *addresses, size_t count,
                     Arena *arena, InlineChain *chains)
{
    CLEANUP(parser_destroy)
    Parser parser = {lines_of(output), .strings = TABLE_OF(StringEntry), .arena = arena};
    parser.line = next_line(&parser.lines);
    for (size_t i = 0; i < count; i++) {
        uint64_t address;
        if (!is_address(parser.line, &address) || address != addresses[i])
            return fail(task, CPERF_ERROR_TOOL, "addr2line gave no answer for 0x%" PRIx64,
                        addresses[i]);
        TRY(parse_frames(task, &parser));
        TRY(chain_keep(task, arena, (InlineChain){parser.frames.items, parser.frames.size}, chains,
                       i));
    }
    return true;
}

static bool is_zstd_compressed(const ElfFile *file)
{
    enum { COMPRESSED_BY_ZSTD = 2 };
    const Section *section = elf_section_named(&file->elf, ".debug_info");
    Cursor header = section && section->flags & SHF_COMPRESSED ? section->contents : (Cursor){0};
    return cursor_u32(&header) == COMPRESSED_BY_ZSTD;
}

/* On DWARF 5, binutils 2.40 drops clang's inline chains, and gives some lines of headers to the
 * file that includes them: so LLVM's comes first. But before version 16 that can't read zstd. */
bool addr2line_look_up(Task *task, const Toolbox *toolbox, const ElfFile *file,
                       const uint64_t *addresses, size_t count, Arena *arena, InlineChain *chains)
{
    static const char *const PROGRAMS[][3] = {{"llvm-addr2line", "addr2line", NULL},
                                              {"addr2line", "llvm-addr2line", NULL}};
    Command command;
    TRY(toolbox_find(task, toolbox, arena, PROGRAMS[is_zstd_compressed(file)], &command));
    if (!command.size)
        command.name = "addr2line";

    AUTO_FREE Buffer list = {0};
    for (size_t i = 0; i < count; i++) {
        char line[24];
        int size = snprintf(line, sizeof line, "0x%" PRIx64 "\n", addresses[i]);
        TRY(buffer_append(task, &list, line, (size_t)size));
    }
    AUTO_TEXT output = {0};
    Cursor input = {.at = (uint8_t *)list.items, .left = list.size};
    TRY(process_run(task, toolbox, &command,
                    (const char *[]){"-a", "-f", "-i", "-e", file->path, NULL}, input, &output));
    return addr2line_parse(task, &output, addresses, count, arena, chains);
}
