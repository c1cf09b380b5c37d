#include "lines/lines.h"

#include "lines/addr2line.h"
#include "lines/dwarf.h"
#include "tools/process.h"

static bool is_same_chain(InlineChain a, InlineChain b)
{
    bool same = a.size == b.size;
    for (size_t i = 0; same && i < a.size; i++)
        same = a.items[i].function == b.items[i].function && a.items[i].file == b.items[i].file &&
               a.items[i].line == b.items[i].line;
    return same;
}

bool chain_keep(Task *task, Arena *arena, InlineChain found, InlineChain *chains, size_t index)
{
    if (index && is_same_chain(chains[index - 1], found))
        found = chains[index - 1];
    else
        TRY(found.items = arena_copy(task, arena, found.items, found.size * sizeof *found.items));
    chains[index] = found;
    return true;
}

bool lines_look_up(Task *task, const Search *search, const ElfFile *file, const uint64_t *addresses,
                   size_t count, Arena *arena, InlineChain *chains)
{
    if (!count || dwarf_look_up(task, search, file, addresses, count, arena, chains))
        return true;
    if (!tool_failed(task))
        return false;
    const char *cause = arena_string(task, arena, task->error->message);
    TRY(cause);
    task_log(task, "%s is left to addr2line: %s", file->path, cause);
    if (addr2line_look_up(task, search->toolbox, file, addresses, count, arena, chains))
        return true;
    if (!tool_failed(task))
        return false;
    return fail(task, CPERF_ERROR_TOOL, "cannot read the source lines of %s: %s; and %s",
                file->path, cause, task->error->message);
}
