#include "locate/jit_dumps.h"

#include "elf/abi.h"
#include "locate/identity.h"
#include "locate/jit_map.h"
#include "maps/jit_dump.h"

static bool samples_are_monotonic(const Events *events)
{
    FOR_EACH (event, events->list)
        if (!event->is_monotonic || !event->time_at)
            return false;
    return !events->maps_are_untimed;
}

/* Sets *leftover to what is to be said of the samples that it doesn't name. */
static bool read_dump(Task *task, FoundFiles *files, Images *images, Image *image,
                      const char **leftover)
{
    const Search *search = files->search;
    Arena *arena = &images->strings;
    const ElfFile *file = found_files_add(task, files, (uint32_t)(image - images->list.items));
    TRY(file);
    image->kind = IMAGE_JIT;
    if (!file->found)
        return (*leftover = arena_format(
                    task, arena,
                    "the jitdump %s is missing, or is not the one that the process wrote; put that "
                    "one under a binary cache root, or record again",
                    image->path));
    const char *doubt = NULL;
    if (!is_under_root(search, file->path))
        TRY(jit_file_doubt(task, search, image, file, &doubt));
    if (doubt)
        return (*leftover = arena_format(
                    task, arena,
                    "%s %s; only if it is the right one, put it under a binary cache root",
                    file->path, doubt));
    JitDump dump;
    if (!jit_dump_parse(task, file->elf.file, samples_are_monotonic(&search->recording->events),
                        arena, &dump))
        return task->error->kind == CPERF_ERROR_FORMAT &&
               (*leftover = arena_format(task, arena, "%s %s; record again", file->path,
                                         task->error->message));
    /* Early releases of Python 3.13 name no machine. Only a 64-bit process maps a file so high. */
    const char *arch = search->recording->features.arch;
    const Abi *abi = arch && image->start > UINT32_MAX ? abi_of_process(arch, true) : NULL;
    if (!dump.target.machine && abi)
        dump.target.machine = abi->machine;
    TRY(image->dump = arena_copy(task, arena, &dump, sizeof dump));
    return (*leftover = arena_format(
                task, arena, "%s lists no code at these addresses%s", file->path,
                dump.is_timed
                    ? " when they ran; the JIT compiler may not log all that it makes, or "
                      "was stopped before it wrote them"
                    : ", or several functions in turn; record with `perf record -k mono`, "
                      "whose times tell those apart"));
}

bool jit_dumps_read(Task *task, Images *images, FoundFiles *files)
{
    /* Then the recording has a map of each function, to a file of its own. */
    FOR_EACH (image, images->list)
        if (image->is_injected)
            return true;
    CLEANUP(table_destroy) Table by_pid = TABLE_OF(NumberEntry);
    FOR_EACH (image, images->list) {
        if (image->format != FORMAT_JITDUMP)
            continue;
        NumberEntry *entry = table_insert(task, &by_pid, key_of(image->pid, 0));
        TRY(entry && read_dump(task, files, images, image, &image->dump_problem));
        entry->number = (uint64_t)(image - images->list.items);
    }
    FOR_EACH (image, images->list) {
        const NumberEntry *entry =
            image->kind == IMAGE_JIT ? table_find(&by_pid, key_of(image->pid, 0)) : NULL;
        if (entry)
            image->dump_problem = images->list.items[entry->number].dump_problem;
    }
    return true;
}
