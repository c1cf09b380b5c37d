/* Each instruction's file, line and inline chain, from addr2line. */
#include "listing/listing.h"

#include "base/parallel.h"
#include "base/text.h"

#include <inttypes.h>

typedef struct {
    Lines lines;
    char *line; /* the one that is next */
    Table strings;
    Arena *arena;
    VEC(cperf_frame) frames;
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
        cperf_frame frame = {.line = (uint32_t)strtoul(colon + 1, NULL, 10)};
        TRY(intern(task, parser, parser->line, &frame.function) &&
            intern(task, parser, place, &frame.file));
        TRY(vec_push(task, &parser->frames, frame));
    }
    if (parser->frames.size && (!parser->frames.items[0].file || !parser->frames.items[0].line))
        parser->frames.size = 0;
    return true;
}

static bool has_same_frames(const cperf_instruction *instruction, const Parser *parser)
{
    bool same = instruction->frame_count == parser->frames.size;
    for (size_t i = 0; same && i < instruction->frame_count; i++) {
        const cperf_frame *a = &instruction->frames[i];
        const cperf_frame *b = &parser->frames.items[i];
        same = a->function == b->function && a->file == b->file && a->line == b->line;
    }
    return same;
}

/* Sets *count to how many there are to look up. */
static cperf_instruction *subjects(const Function *function, bool of_hits, size_t *count)
{
    const cperf_function *view = &function->view;
    *count = !function->has_code || !function->wants_sources ? 0
             : of_hits                                       ? view->hit_count
                                                             : view->instruction_count;
    return (cperf_instruction *)(of_hits ? view->hits : view->instructions);
}

bool addr2line_parse(Task *task, Binary *binary, bool of_hits, Text *output)
{
    CLEANUP(parser_destroy)
    Parser parser = {lines_of(output), .strings = TABLE_OF(StringEntry), .arena = &binary->arena};
    parser.line = next_line(&parser.lines);
    FOR_EACH (function, binary->functions) {
        size_t count;
        cperf_instruction *instructions = subjects(function, of_hits, &count);
        for (size_t i = 0; i < count; i++) {
            uint64_t address;
            if (!is_address(parser.line, &address) || address != instructions[i].address)
                return fail(task, CPERF_ERROR_TOOL, "addr2line gave no answer for 0x%" PRIx64,
                            instructions[i].address);
            TRY(parse_frames(task, &parser));
            /* Neighbours share their frames, which lets the caller share what it makes of them. */
            TRY(instructions[i].frames =
                    i && has_same_frames(&instructions[i - 1], &parser)
                        ? instructions[i - 1].frames
                        : arena_copy(task, parser.arena, parser.frames.items,
                                     parser.frames.size * sizeof(cperf_frame)));
            instructions[i].frame_count = parser.frames.size;
        }
    }
    return true;
}

static bool list_addresses(Task *task, const Binary *binary, bool of_hits, Buffer *addresses)
{
    FOR_EACH (function, binary->functions) {
        size_t count;
        const cperf_instruction *instructions = subjects(function, of_hits, &count);
        for (size_t i = 0; i < count; i++) {
            char line[24];
            int size = snprintf(line, sizeof line, "0x%" PRIx64 "\n", instructions[i].address);
            TRY(buffer_append(task, addresses, line, (size_t)size));
        }
    }
    return true;
}

/* nm does this, so that a frame spells a name as its function does. */
static bool demangle_frames(Task *task, const Toolbox *toolbox, Binary *binary, bool of_hits)
{
    AUTO_FREE NameSlots names = {0};
    FOR_EACH (function, binary->functions) {
        size_t count;
        const cperf_instruction *instructions = subjects(function, of_hits, &count);
        for (size_t i = 0; i < count; i++) {
            cperf_frame *frames = (cperf_frame *)instructions[i].frames;
            if (i && frames == instructions[i - 1].frames)
                continue;
            for (size_t depth = 0; depth < instructions[i].frame_count; depth++)
                TRY(!frames[depth].function ||
                    demangle_later(task, &names, &frames[depth].function));
        }
    }
    return demangle(task, toolbox, &binary->arena, &names);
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
static bool ask_addr2line(Task *task, const Toolbox *toolbox, Binary *binary, bool of_hits,
                          const ElfFile *file)
{
    static const char *const PROGRAMS[][3] = {{"llvm-addr2line", "addr2line", NULL},
                                              {"addr2line", "llvm-addr2line", NULL}};
    Command command;
    AUTO_FREE Buffer addresses = {0};
    AUTO_TEXT output = {0};
    TRY(list_addresses(task, binary, of_hits, &addresses) &&
        toolbox_find(task, toolbox, &binary->arena, PROGRAMS[is_zstd_compressed(file)], &command));
    if (!command.size)
        command.name = "addr2line";
    command.needs_memory = true;
    Cursor input = {.at = (uint8_t *)addresses.items, .left = addresses.size};
    if (process_run(task, toolbox, &command,
                    (const char *[]){"-a", "-f", "-i", "-e", file->path, NULL}, input, &output) &&
        addr2line_parse(task, binary, of_hits, &output))
        return demangle_frames(task, toolbox, binary, of_hits);
    return tool_failed(task) &&
           fail(task, CPERF_ERROR_TOOL, "cannot read the source lines of %s: %s", file->path,
                task->error->message);
}

typedef struct {
    Binary *binary;
    bool has_changed;
} Lookup;

typedef struct {
    const Search *search;
    bool of_hits;
    Lookup *lookups;
} Lookups;

static bool look_up(Task *task, void *context, size_t index, size_t worker)
{
    (void)worker;
    const Lookups *all = context;
    Lookup *lookup = &all->lookups[index];
    CLEANUP(elf_file_destroy) ElfFile file = {0};
    CLEANUP(elf_file_destroy) ElfFile debug = {0};
    TRY(binary_reopen(task, all->search, lookup->binary, ".debug_info", &file, &debug));
    lookup->has_changed = !file.found;
    if (debug.found || (file.found && elf_file_has(&file, ".debug_info")))
        TRY(ask_addr2line(task, all->search->toolbox, lookup->binary, all->of_hits,
                          debug.found ? &debug : &file));
    return task_advance(task, 1);
}

bool listing_find_sources(Task *task, const Search *search, Binaries *binaries, bool of_hits)
{
    AUTO_FREE VEC(Lookup) lookups = {0};
    FOR_EACH (binary, binaries->list) {
        size_t count = 0;
        for (size_t i = 0; !count && i < binary->functions.size; i++)
            subjects(&binary->functions.items[i], of_hits, &count);
        TRY(!count || !binary->file || !binary->target.machine ||
            vec_push(task, &lookups, (Lookup){.binary = binary}));
    }
    task_begin_stage(task, "finding source lines", lookups.size);
    TRY(run_jobs(task, look_up, &(Lookups){search, of_hits, lookups.items}, lookups.size,
                 worker_count()));
    FOR_EACH (lookup, lookups)
        if (lookup->has_changed)
            task_warn(task,
                      "no source lines for %s: it has changed since the profile was loaded; ask "
                      "for them before you rebuild it",
                      lookup->binary->file);
    return task_end_stage(task);
}
