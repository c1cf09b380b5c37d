/* Symbols of code that was made at run time: by a JIT compiler, or by the kernel. */
#include "symbols/origin.h"

#include "base/text.h"

/* A line is "START SIZE NAME". Where code was replaced, the later line wins. */
bool parse_jit_map(Task *task, SymbolTable *table)
{
    AUTO_FREE VEC(Layer) layers = {0};
    Lines lines = lines_of(&table->listing);
    for (char *at; (at = next_line(&lines));) {
        Symbol symbol = {0};
        at = skip_blanks(at);
        if (!parse_hex(&at, &symbol.address))
            continue;
        at = skip_blanks(at);
        if (!parse_hex(&at, &symbol.size) || skip_blanks(at) == at || !*skip_blanks(at))
            continue;
        symbol.name = skip_blanks(at);
        Layer layer = {symbol.address, symbol.address + MIN(symbol.size, ~symbol.address),
                       (uint32_t)layers.size};
        TRY(vec_push(task, &table->functions, symbol) && vec_push(task, &layers, layer));
    }
    table->is_full = true;
    TRY(table->overlay = arena_allocate(task, &table->arena, 1, sizeof *table->overlay));
    return overlay_build(task, &table->arena, table->overlay, layers.items, layers.size);
}

bool jit_symbols_read(Task *task, const Search *search, Origin *origin)
{
    const Image *image = origin->image;
    const char *folders[][2] = {
        {search->root, "/tmp"},
        {"", "/tmp"},
        {"", toolbox_variable(search->toolbox, "TMPDIR", "/tmp")},
    };
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char path[PATH_MAX];
        struct stat status;
        if (!folders[i][0] ||
            !format_path(path, "%s%s/perf-%d.map", folders[i][0], folders[i][1], (int)image->pid))
            continue;
        AUTO_CLOSE int fd = open_regular(path, &status);
        if (fd >= 0)
            return (origin->table = symbol_table_create(task)) &&
                   (origin->table->list_path =
                        arena_format(task, &origin->table->arena, "%s", path)) &&
                   text_read(task, &origin->table->listing, fd, 0, path) &&
                   parse_jit_map(task, origin->table);
        problem_set(&origin->problem, false,
                    "this is code in anonymous memory, and %s is missing; have the JIT "
                    "compiler write it (node --perf-basic-prof, python -X perf)",
                    path);
    }
    return true;
}

bool ksymbol_read(Task *task, Origin *origin)
{
    const Image *image = origin->image;
    TRY(origin->table = symbol_table_create(task));
    origin->table->is_full = true;
    return vec_push(task, &origin->table->functions,
                    (Symbol){image->start, image->size, .name = image->path});
}
