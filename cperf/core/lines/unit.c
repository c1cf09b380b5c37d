#include "lines/unit.h"

#include "lines/line_table.h"
#include "lines/names.h"

typedef struct {
    const Libdw *libdw;
    Arena *arena;
    const char *producer;
    LineTable lines;
    Scopes scopes;
    Namer namer;
} Unit;

static void unit_destroy(Unit *unit)
{
    line_table_destroy(&unit->lines);
    free(unit->scopes.items);
    namer_destroy(&unit->namer);
}

/* The line table gives the innermost frame's line, and each inlined call gives its caller's. */
static bool make_chain(Task *task, Unit *unit, const Query *query, InlineChain *chain)
{
    Scope *scopes = unit->scopes.items;
    size_t size = 1;
    for (uint32_t scope = query->scope; (scope = scopes[scope].caller) != NO_SCOPE;)
        size++;
    SourceFrame *frames = arena_allocate(task, unit->arena, size, sizeof *frames);
    TRY(frames);
    *chain = (InlineChain){frames, size};

    frames->producer = unit->producer;
    frames->line = query->line;
    if (query->has_row)
        TRY(line_table_name_file(task, &unit->lines, query->file, unit->arena, frames));
    for (uint32_t scope = query->scope; scope != NO_SCOPE; scope = scopes[scope].caller) {
        Die *die = &scopes[scope].die;
        TRY(namer_name(task, &unit->namer, *die, &frames->function));
        if (scopes[scope].caller == NO_SCOPE)
            break;
        frames++;
        frames->line = (uint32_t)die_number(unit->libdw, die, DW_AT_call_line, 0);
        uint64_t file = die_number(unit->libdw, die, DW_AT_call_file, UINT64_MAX);
        TRY(line_table_name_file(task, &unit->lines, file, unit->arena, frames));
    }
    return true;
}

static bool continues(const Query *query, const Query *before)
{
    return query->index == before->index + 1 && query->has_row == before->has_row &&
           query->file == before->file && query->line == before->line &&
           query->scope == before->scope;
}

bool unit_look_up(Task *task, const DebugInfo *info, Die root, Queries queries, Arena *arena,
                  InlineChain *chains, const char **lost_file)
{
    const Libdw *libdw = &info->libdw;
    const Elf *elf = &info->file->elf;
    CLEANUP(unit_destroy) Unit unit = {libdw, .arena = arena};
    uint64_t offset = die_number(libdw, &root, DW_AT_stmt_list, UINT64_MAX);
    if (offset != UINT64_MAX)
        TRY(line_table_open(task, &info->sections, offset, die_string(libdw, &root, DW_AT_comp_dir),
                            &unit.lines));
    TRY(line_table_find_rows(task, &unit.lines, elf, queries));

    CLEANUP(split_unit_destroy) SplitUnit split = {0};
    const char *split_name = split_unit_name(libdw, &root);
    if (split_name)
        TRY(split_unit_open(task, info, &root, &split));
    if (split_name && !split.found)
        *lost_file = split_name;
    UnitTree tree = split.found ? split.tree : (UnitTree){.root = root};
    TRY(scopes_find(task, libdw, tree, elf, queries, &unit.scopes));

    const char *producer = die_string(libdw, &tree.root, DW_AT_producer);
    if (producer)
        TRY(unit.producer = arena_string(task, arena, producer));
    unit.namer = namer_for(libdw, &tree.root, arena);
    FOR_EACH (query, queries) {
        if (query != queries.items && continues(query, query - 1))
            chains[query->index] = chains[query->index - 1];
        else if (query->has_row || query->scope != NO_SCOPE)
            TRY(make_chain(task, &unit, query, &chains[query->index]));
    }
    return true;
}
