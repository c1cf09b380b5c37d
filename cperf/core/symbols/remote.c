/* Symbols of a file that only the user's tools can see: they may run on another machine. */
#include "symbols/source.h"

#include "symbols/nm.h"
#include "symbols/symbol_text.h"

/* A tool that runs and fails has no such file either, so that counts as printing nothing. */
static bool take_as_empty(Task *task, Text *output)
{
    return tool_reported_error(task) && text_copy(task, output, "", 0);
}

static bool ask_objdump(Task *task, const Toolbox *toolbox, const char *option, const char *path,
                        Text *output)
{
    const char *arguments[] = {option, path, NULL};
    return process_run(task, toolbox, &toolbox->objdump, arguments, (Cursor){0}, output) ||
           take_as_empty(task, output);
}

static bool ask_for_symbols(Task *task, const Toolbox *toolbox, const char *path,
                            SymbolTable *table, Symbols *symbols)
{
    Text *output = &table->listing;
    if (!toolbox->nm.is_named)
        return ask_objdump(task, toolbox, table->is_full ? "-t" : "-T", path, output) &&
               parse_objdump_symbols(task, output, symbols);
    NmRequest request = {toolbox, path, .is_dynamic = !table->is_full};
    return nm_list(task, &request, output, symbols) || take_as_empty(task, output);
}

bool remote_symbols_read(Task *task, const Search *search, SymbolSource *source)
{
    const Image *image = source->image;
    const Toolbox *toolbox = search->toolbox;
    char *path = source->file.path;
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
        if (symbol->kind == SYMBOL_CODE && arch && starts_with(arch, "arm"))
            symbol->address &= ~(uint64_t)1; /* The low bit says Thumb. */
    TRY(symbol_table_fill(task, table, &symbols));

    elf_file_destroy(&source->file);
    if (toolbox->objdump.is_named) {
        AUTO_TEXT headers = {0};
        TRY(ask_objdump(task, toolbox, "-p", path, &headers));
        TRY(parse_objdump_segments(task, &headers, &source->file.elf));
    }
    /* Without segments, sampled addresses are taken as the file's own. That is right unless the
     * file was relocated, and then they match no symbol. */
    source->uses_segments = source->file.elf.segments.size > 0;
    source->shift = source->uses_segments ? 0 : image->start - image->file_offset;
    source->table = symbol_table_share(table);
    source->is_remote = true;
    source->has_code = toolbox->objdump.is_named;
    return true;
}
