/* Symbols of a file that only the user's tools can see: they may run on another machine. */
#include "symbols/origin.h"

#include "symbols/nm.h"
#include "symbols/symbol_text.h"

/* A tool that runs and fails has no such file either, which leaves `output` empty. */
static bool finish_quietly(Task *task, Process *process, Text *output)
{
    return process_finish(task, process, output) ||
           (tool_failed(task) && text_copy(task, output, "", 0));
}

static bool ask_objdump(Task *task, const Toolbox *toolbox, const char *option, const char *path,
                        Text *output)
{
    CLEANUP(process_destroy) Process process = NO_PROCESS;
    TRY(process_start(task, &process, toolbox, &toolbox->objdump,
                      (const char *[]){option, path, NULL}, (Cursor){0}));
    return finish_quietly(task, &process, output);
}

static bool ask_for_symbols(Task *task, const Toolbox *toolbox, const char *path,
                            SymbolTable *table, Symbols *symbols)
{
    const Arch *arch = arch_of((Target){0});
    if (!toolbox->nm.is_named)
        return ask_objdump(task, toolbox, table->is_full ? "-t" : "-T", path, &table->listing) &&
               parse_objdump_symbols(task, table, arch, symbols);
    CLEANUP(nm_destroy)
    NmRun run = {toolbox, &toolbox->nm, path, .dynamic = !table->is_full, .process = NO_PROCESS};
    return nm_start(task, &run) && finish_quietly(task, &run.process, &table->listing) &&
           parse_nm(task, &table->listing, table, arch, NM_BSD, symbols);
}

bool remote_symbols_read(Task *task, const Search *search, Origin *origin)
{
    const Image *image = origin->image;
    const Toolbox *toolbox = search->toolbox;
    char *path = origin->file.path;
    if ((!toolbox->nm.is_named && !toolbox->objdump.is_named) || image->path[0] != '/' ||
        image->replaced ||
        !format_path(path, "%s%s", search->root ? search->root : "", image->path))
        return true;
    CLEANUP(symbol_table_release) SymbolTable *table = symbol_table_create(task);
    AUTO_FREE Symbols symbols = {0};
    TRY(table);
    for (int attempt = 0; attempt < 2 && !symbols.size; attempt++) {
        table->is_full = attempt == 0;
        TRY(ask_for_symbols(task, toolbox, path, table, &symbols));
    }
    if (!symbols.size)
        return true;
    const char *arch = search->recording->features.arch;
    FOR_EACH (symbol, symbols)
        if (symbol->kind == SYMBOL_CODE && arch && strncmp(arch, "arm", 3) == 0)
            symbol->address &= ~(uint64_t)1;
    TRY(symbol_table_fill(task, table, &symbols));

    AUTO_TEXT headers = {0};
    elf_file_destroy(&origin->file);
    TRY(!toolbox->objdump.is_named || (ask_objdump(task, toolbox, "-p", path, &headers) &&
                                       parse_objdump_segments(task, &headers, &origin->file.elf)));
    /* Without segments, sampled addresses are taken as the file's own. That is right unless the
     * file was relocated, and then they match no symbol. */
    origin->uses_segments = origin->file.elf.segments.size > 0;
    origin->shift = image->start - image->file_offset;
    origin->table = symbol_table_share(table);
    origin->is_out_of_sight = true;
    origin->has_code = toolbox->objdump.is_named;
    return true;
}
