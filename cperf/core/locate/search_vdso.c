/* The search for the vdso, the code that the kernel maps into each process.
 *
 * perf gives it no build id with --buildid-mmap (the default of perf 7), -z or a pipe. But a kernel
 * has one vdso for all its 64-bit processes, so for those it is enough to know the kernel. */
#include "locate/candidates.h"

#include "locate/host.h"

#include <link.h>
#include <sys/auxv.h>

static bool is_64_bit(const Image *image)
{
    return image->start > UINT32_MAX;
}

/* Where `make vdso_install` and `cperf archive` put it. */
static bool try_installed(Task *task, const Lookup *lookup)
{
    const char *release = lookup->search->recording->features.os_release;
    char path[PATH_MAX];
    if (!release || !is_64_bit(lookup->image) ||
        !format_path(path, "/lib/modules/%s/vdso/vdso64.so", release))
        return true;
    Lookup quiet = quietly(lookup);
    return try_recorded_path(task, &quiet, path);
}

static bool ran_on_this_kernel(Task *task, const Lookup *lookup, bool *answer)
{
    const Search *search = lookup->search;
    const BuildId *recorded = &lookup->image->kernel_id;
    BuildId running = {0};
    if (recorded->size)
        TRY(host_build_id(task, NULL, &running));
    if (running.size)
        *answer = build_id_matches(recorded, &running);
    else
        *answer =
            (!search->root || !*search->root) && host_recorded_in_this_boot(search->recording);
    return true;
}

/* This process's vdso is a whole ELF file in memory, and ends with its section headers. */
static bool try_own(Task *task, const Lookup *lookup)
{
    ElfFile *file = lookup->file;
    const uint8_t *start =
        (const uint8_t *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    if (file->found || !start)
        return true;
    bool may_be_it = lookup->trusts_id;
    if (!may_be_it && sizeof(void *) == 8 && is_64_bit(lookup->image))
        TRY(ran_on_this_kernel(task, lookup, &may_be_it));
    if (!may_be_it)
        return true;
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)start;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    elf_file_destroy(file);
    file->path[0] = '\0';
    file->status = (struct stat){0};
    if (!elf_parse(task, &file->elf, (Cursor){.at = start, .left = size}))
        return task->error->kind == CPERF_ERROR_FORMAT;
    file->found =
        !lookup->trusts_id || build_id_matches(&file->elf.build_id, &lookup->image->build_id);
    return true;
}

bool search_vdso(Task *task, const Lookup *lookup)
{
    if (lookup->trusts_id)
        problem_set(lookup->problem, false,
                    "the vdso that ran is not this machine's, nor in perf's build-id cache; copy "
                    "~/.debug from the recorded machine, or run `cperf archive` there");
    else
        problem_set(lookup->problem, false,
                    "the recording has no build id for the vdso, and nothing shows that it is this "
                    "machine's; %srecord to a file with --no-buildid-mmap, and without -z or -B",
                    is_64_bit(lookup->image) ? "run `cperf archive` on the recorded machine, or "
                                             : "");
    return try_build_id(task, lookup) && try_own(task, lookup) && try_installed(task, lookup) &&
           try_fetching(task, lookup);
}
