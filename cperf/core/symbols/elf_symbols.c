/* The symbols of an ELF file: nm's, with what the file itself adds while nm runs. */
#include "symbols/origin.h"

#include "base/parallel.h"
#include "base/sort.h"
#include "elf/plt.h"
#include "symbols/cache.h"
#include "symbols/notes.h"

/* In a module, which isn't linked, every section starts at 0. The loader puts the first code first.
 */
static const Section *module_text(const Elf *elf)
{
    FOR_EACH (section, elf->sections)
        if (section_is_code(section))
            return equal(section->name, ".text") ? section : NULL;
    return NULL;
}

static bool add_sections(Task *task, SymbolTable *table, const Elf *elf)
{
    const Section *only = elf->type == ET_REL ? module_text(elf) : NULL;
    FOR_EACH (section, elf->sections) {
        if (!(section->flags & SHF_ALLOC) || section->flags & SHF_TLS || !section->size ||
            (elf->type == ET_REL && section != only))
            continue;
        Symbol symbol = {section->address, section->size,
                         arena_format(task, &table->arena, "%s", section->name),
                         .kind = section_is_code(section) ? SYMBOL_CODE : SYMBOL_DATA};
        TRY(symbol.name && vec_push(task, &table->sections, symbol));
    }
    return vec_sort(task, &table->sections);
}

static bool explain_failure(Task *task, const NmRun *run, const ElfFile *file, Problem *problem)
{
    const char *path = run->path ? run->path : "the vdso";
    if (!tool_failed(task))
        return false;
    if (!nm_blames_file(task, run))
        return task_poll(task) && fail(task, CPERF_ERROR_TOOL, "cannot read the symbols of %s: %s",
                                       path, task->error->message);
    problem_set(problem, true, "%s is damaged (%s); put a whole copy there", file->path,
                task->error->message);
    return true;
}

static bool has_many_symbols(const ElfFile *file)
{
    return elf_symbol_count(&file->elf, elf_symbol_list(&file->elf)) > 20000;
}

/* Unless it is running on that file already. */
static bool start_nm(Task *task, const Toolbox *toolbox, Origin *origin, const ElfFile *named)
{
    if (origin->nm.contents.at == named->elf.file.at)
        return true;
    origin_stop_nm(origin);
    bool is_on_disk = named->path[0];
    origin->nm = (NmRun){
        toolbox,
        is_on_disk ? &toolbox->nm : &toolbox->local_nm,
        is_on_disk ? named->path : NULL,
        named->elf.file,
        &origin->file.elf.target,
        .dynamic = !elf_section_of_type(&named->elf, SHT_SYMTAB),
        .process = NO_PROCESS,
    };
    return nm_start(task, &origin->nm);
}

typedef struct {
    const Search *search;
    const ElfFile *named; /* the file with the symbols */
    Origin *origin;
} Request;

/* Leaves *result NULL if the file turns out to be no good. */
static bool read_table(Task *task, const void *context, SymbolTable **result)
{
    const Request *request = context;
    const Search *search = request->search;
    const ElfFile *named = request->named;
    Origin *origin = request->origin;
    const Elf *elf = &origin->file.elf;
    CLEANUP(symbol_table_release) SymbolTable *table = symbol_table_create(task);
    TRY(table);
    const Section *list = elf_symbol_list(&named->elf);
    table->is_full = list && list->type == SHT_SYMTAB;
    TRY(!list || start_nm(task, search->toolbox, origin, named));
    /* With no CPU idle, nm starts on this one, where the work below would hold it up. */
    if (has_many_symbols(named))
        leave_this_cpu();

    AUTO_FREE Symbols symbols = {0};
    AUTO_FREE IndirectStubs indirect = {0};
    CLEANUP(notes_destroy) Notes notes = {0};
    TRY(add_sections(task, table, elf) && notes_take(task, &notes, &named->elf, list));
    origin->nm.expects_symbols = notes.has_functions;
    TRY(elf->type == ET_REL ||
        (eh_frame_read(task, elf, &table->frames) && symbol_table_sort_frames(task, table) &&
         plt_read(task, elf, table, &symbols, &indirect)));
    TRY(!search->wants_units || note_statics(task, &named->elf, list, table));
    release_pages(origin->file.mapping.bytes, origin->file.mapping.size); /* while there is time */
    size_t first = symbols.size;
    TRY(vec_reserve(task, &symbols, first + elf_symbol_count(&named->elf, list)));
    if (list && !nm_finish(task, &origin->nm, table, &symbols))
        return explain_failure(task, &origin->nm, named, &origin->problem);
    if (elf_file_has_changed(named)) {
        problem_set(&origin->problem, true,
                    "%s changed while it was being read; wait for the build to end", named->path);
        return true;
    }
    if (elf->type == ET_REL && !table->sections.size)
        symbols.size = first;
    notes_apply(&notes, elf, &symbols, first);
    TRY(symbol_table_fill(task, table, &symbols));
    plt_name_indirect(table, &indirect);
    *result = symbol_table_share(table);
    return true;
}

static CacheKey key_for(const Search *search, const ElfFile *file, const ElfFile *named)
{
    return (CacheKey){{file->status, named->status}, file->elf.build_id, search->wants_units};
}

static bool read_or_recall(Task *task, const Search *search, const ElfFile *named, Origin *origin)
{
    CacheKey key = key_for(search, &origin->file, named);
    return cache_get(task, search->cache, &key, read_table, &(Request){search, named, origin},
                     &origin->table);
}

bool elf_symbols_start(Task *task, const Search *search, Origin *origin)
{
    TRY(origin_find_file(task, search, origin));
    if (!origin->file.found)
        return true;
    const ElfFile *named = origin_find_symbols(task, search, origin);
    TRY(named);
    CacheKey key = key_for(search, &origin->file, named);
    if (!has_many_symbols(named) || cache_has(search->cache, &key) ||
        start_nm(task, search->toolbox, origin, named))
        return true;
    origin_stop_nm(origin);
    return tool_failed(task);
}

bool elf_symbols_read(Task *task, const Search *search, Origin *origin)
{
    origin->problem = (Problem){0};
    const ElfFile *named = origin_find_symbols(task, search, origin);
    TRY(named);
    origin->is_cold = origin->forecast && forecast_rules_out(origin->forecast, &named->elf);
    if (origin->is_cold)
        return true;
    TRY(read_or_recall(task, search, named, origin));
    TRY(origin->table || named == &origin->file ||
        read_or_recall(task, search, &origin->file, origin));
    origin->has_code = origin->table && origin->file.elf.type != ET_REL;
    return true;
}
