#include "lines/lines.h"

#include "lines/addr2line.h"

bool lines_look_up(Task *task, const Toolbox *toolbox, const ElfFile *file,
                   const uint64_t *addresses, size_t count, Arena *arena, InlineChain *chains)
{
    return addr2line_look_up(task, toolbox, file, addresses, count, arena, chains);
}
