/* The search for a vmlinux, and what shows that a kernel with no build id is another one. */
#include "locate/candidates.h"

#include "base/text.h"
#include "elf/symbols.h"
#include "locate/kernel.h"

/* Since 5.3, perf ends the kernel's map at a symbol. Before, it ran on to the first module. */
static bool map_ends_at_symbol(const Image *kernel, const Features *features)
{
    char *rest = NULL;
    long major = strtol(features->perf_version ? features->perf_version : "", &rest, 10);
    long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    return (major > 5 || (major == 5 && minor >= 3)) && kernel->file_offset &&
           kernel->size < UINT64_MAX - kernel->start && kernel->size < 1 << 28;
}

bool kernel_fits(const Recording *recording, const Image *kernel, KernelBounds bounds,
                 const char *path, Problem *problem)
{
    enum { SMALLEST_PAGE = 4096 };
    uint64_t anchor = equal(kernel->anchor, "_text") ? bounds.text : bounds.stext;
    if (!anchor || !*kernel->anchor || !kernel->file_offset)
        return true;
    uint64_t shift = anchor - kernel->file_offset;
    uint64_t end = kernel->start + kernel->size + shift;
    if (shift % SMALLEST_PAGE == 0 && (!map_ends_at_symbol(kernel, &recording->features) ||
                                       !bounds.etext || end == bounds.etext || end == bounds.edata))
        return true;
    problem_set(problem, true,
                "%s is of another kernel than the recorded one, whose code starts or ends "
                "elsewhere; give that kernel's own vmlinux, or a copy of its /proc/kallsyms",
                path);
    return false;
}

static KernelBounds bounds_of(const Elf *elf)
{
    KernelBounds bounds = {0};
    ElfSymbols symbols = elf_symbols(elf, SHT_SYMTAB);
    for (size_t i = 0; i < symbols.count; i++) {
        ElfSymbol symbol = elf_symbol(&symbols, i);
        const char *name = symbol.size ? "" : elf_symbol_name(&symbols, symbol);
        if (equal(name, "_text"))
            bounds.text = symbol.value;
        else if (equal(name, "_stext"))
            bounds.stext = symbol.value;
        else if (equal(name, "_etext"))
            bounds.etext = symbol.value;
        else if (equal(name, "_edata"))
            bounds.edata = symbol.value;
    }
    return bounds;
}

/* False only if its banner, "Linux version RELEASE (...", names another release. */
static bool has_release(const Elf *elf, const char *release)
{
    static const char BANNER[] = "Linux version ";
    const Section *constants = elf_section_named(elf, ".rodata");
    Cursor rest = constants && release ? constants->contents : (Cursor){0};
    bool has_other = false;
    for (const uint8_t *at;
         rest.left && (at = memmem(rest.at, rest.left, BANNER, strlen(BANNER)));) {
        cursor_take(&rest, (uint64_t)(at - rest.at) + strlen(BANNER));
        if (cursor_starts_with(rest, release) &&
            cursor_starts_with(cursor_from(rest, strlen(release)), " "))
            return true;
        has_other |= rest.left && *rest.at >= '0' && *rest.at <= '9';
    }
    return !has_other;
}

/* Without a build id it was taken on the user's word, which the recording can still disprove. */
static void drop_if_another_kernel(const Lookup *lookup)
{
    ElfFile *file = lookup->file;
    const Recording *recording = lookup->search->recording;
    if (!file->found || lookup->trusts_id)
        return;
    if (!has_release(&file->elf, recording->features.os_release))
        problem_set(lookup->problem, true,
                    "%s is of another kernel than the recorded one; give the vmlinux of release %s",
                    file->path, recording->features.os_release);
    else if (kernel_fits(recording, lookup->image, bounds_of(&file->elf), file->path,
                         lookup->problem))
        return;
    elf_file_destroy(file);
}

bool search_vmlinux(Task *task, const Lookup *lookup)
{
    static const char *const PLACES[][2] = {
        {"/boot/vmlinux-", ""},
        {"/usr/lib/debug/boot/vmlinux-", ""},
        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/lib/modules/", "/build/vmlinux"},
    };
    if (lookup->search->vmlinux)
        TRY(identity_try(task, lookup, lookup->search->vmlinux, FOUND_BY_NAME));
    drop_if_another_kernel(lookup);
    Lookup quiet = quietly(lookup);
    const char *release = lookup->search->recording->features.os_release;
    char path[PATH_MAX];
    for (size_t i = 0; release && !lookup->file->found && i < COUNT_OF(PLACES); i++) {
        if (format_path(path, "%s%s%s", PLACES[i][0], release, PLACES[i][1]))
            TRY(try_recorded_path(task, &quiet, path));
        drop_if_another_kernel(&quiet);
    }
    /* `cperf archive` puts it in the root if it has no recorded id. This machine's own /vmlinux is
     * not tried, as it may be any kernel. */
    const char *root = lookup->search->root;
    if (!lookup->file->found && root && *root && format_path(path, "%s/vmlinux", root)) {
        TRY(identity_try(task, &quiet, path, FOUND_IN_ROOT));
        drop_if_another_kernel(&quiet);
    }
    return try_build_id(task, lookup) && try_fetching(task, lookup);
}
