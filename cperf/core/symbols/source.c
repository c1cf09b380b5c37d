#include "symbols/source.h"

#include "locate/found_files.h"

void symbol_source_destroy(SymbolSource *source)
{
    symbol_table_release(&source->table);
    elf_file_destroy(&source->file);
    free(source->pieces.items);
    source->pieces.items = NULL;
}

Cursor symbol_source_code(const SymbolSource *source, uint64_t address)
{
    size_t passed = vec_count_up_to(&source->pieces, address);
    if (!passed)
        return elf_bytes_at(&source->file.elf, address);
    const CodePiece *piece = &source->pieces.items[passed - 1];
    return cursor_from(piece->code, address - piece->address);
}

bool symbol_source_address(const SymbolSource *source, uint64_t offset, uint64_t *address)
{
    *address = offset + source->shift;
    return !source->uses_segments || elf_code_address(&source->file.elf, offset, address);
}

static bool read_file(Task *task, const Search *search, SymbolSource *source)
{
    TRY(take_or_search_binary(task, search, source->image, &source->file, &source->problem));
    return !source->file.found || elf_source_read(task, search, source);
}

static bool read_vmlinux(Task *task, const Search *search, SymbolSource *source)
{
    TRY(read_file(task, search, source));
    if (source->table && !source->table->is_full)
        problem_set(&source->problem, true,
                    "%s is stripped; give the vmlinux from the kernel's build or debug package",
                    source->file.path);
    else if (source->table &&
             kernel_shift(source->image, source->table, &source->shift, &source->problem))
        return true;
    if (search->vmlinux)
        source->vmlinux_problem = source->problem;
    symbol_source_destroy(source);
    source->shift = 0;
    source->has_code = false;
    problem_set(&source->problem, false,
                "the recorded kernel is not the running one, nor in perf's build-id cache; "
                "give its vmlinux, or a copy of its /proc/kallsyms");
    return true;
}

/* A vmlinux is hundreds of megabytes, so it is fetched only if nothing here has the names. */
static bool read_kernel(Task *task, const Search *search, const Image *kernel, bool needs_code,
                        SymbolSource *source)
{
    Search local = *search;
    local.debuginfod = NULL;
    TRY(read_vmlinux(task, &local, source));
    if (!source->table && !needs_code)
        TRY(kallsyms_read(task, search, kernel, source));
    return source->table || !search->debuginfod || read_vmlinux(task, search, source);
}

static bool read_module(Task *task, const Search *search, const Image *kernel, SymbolSource *source)
{
    TRY(kallsyms_read(task, search, kernel, source));
    if (source->table)
        return true;
    problem_set(&source->problem, false,
                "the module is in no kallsyms at hand, and its file is missing; give a copy of "
                "the recorded machine's /proc/kallsyms");
    TRY(read_file(task, search, source));
    source->shift = source->table ? -source->image->start : 0;
    source->has_code = false; /* Its calls and addresses are blanks until it is loaded. */
    return true;
}

bool symbol_source_find(Task *task, const Search *search, const Image *kernel, bool needs_code,
                        SymbolSource *source)
{
    ImageKind kind = source->image->kind;
    switch (kind) {
    case IMAGE_FILE:
    case IMAGE_VDSO:
        source->uses_segments = true;
        TRY(read_file(task, search, source));
        if (kind == IMAGE_FILE && !source->file.found && !source->problem.file_exists)
            return remote_symbols_read(task, search, source);
        return true;
    case IMAGE_KERNEL:
        return read_kernel(task, search, kernel, needs_code, source);
    case IMAGE_MODULE:
        return needs_code || read_module(task, search, kernel, source);
    case IMAGE_JIT:
        if (source->image->dump)
            return jit_dump_symbols_read(task, search, source);
        return needs_code || jit_symbols_read(task, search, source);
    case IMAGE_KSYMBOL:
        return ksymbol_read(task, source);
    default:
        problem_set(&source->problem, false,
                    "no recorded map covers these addresses: records were lost (record with a "
                    "larger -m), the code is a guest's, or a sample skidded into the kernel");
        return true;
    }
}
