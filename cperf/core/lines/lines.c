#include "lines/lines.h"

#include "lines/addr2line.h"
#include "lines/dwarf.h"
#include "tools/process.h"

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
