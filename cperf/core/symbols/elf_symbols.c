/* The symbols of an ELF file: nm's, with what the file itself adds while nm runs. */
#include "symbols/origin.h"

#include "base/parallel.h"
#include "base/sort.h"
#include "base/text.h"
#include "symbols/cache.h"
#include "symbols/eh_frame.h"
#include "symbols/nm.h"
#include "symbols/plt.h"
#include "symbols/symbol_text.h"
#include "tools/carpool.h"

enum { MANY_SYMBOLS = 20000 };

void origin_destroy(Origin *origin)
{
    symbol_table_release(&origin->table);
    elf_file_destroy(&origin->file);
}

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

static Key symbol_key(const Elf *elf, uint64_t address, const char *name)
{
    return key_of(elf_symbol_address(elf, address), hash_bytes(name, strcspn(name, "@")) / 2);
}

/* nm prints neither types nor sections. These are the symbols for which one matters. */
typedef struct {
    Table noted;         /* functions without a size; in a module, all that is in .text */
    Table thread_locals; /* whose values are offsets, which can pass for addresses */
    uint64_t last_offset;
} Notes;

static void notes_destroy(Notes *notes)
{
    table_destroy(&notes->noted);
    table_destroy(&notes->thread_locals);
}

static bool note_symbols(Task *task, const Elf *elf, const Section *symbols, Notes *notes,
                         bool *has_functions)
{
    const Section *text = elf->type == ET_REL ? elf_section_named(elf, ".text") : NULL;
    for (size_t i = 0, count = elf_symbol_count(elf, symbols); i < count; i++) {
        ElfSymbol symbol = elf_symbol(elf, symbols, i);
        if (*has_functions && symbol.size && symbol.type != STT_TLS && elf->type != ET_REL)
            continue;
        bool is_function = (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC) &&
                           symbol.section != SHN_UNDEF;
        *has_functions |= is_function;
        bool is_offset = symbol.type == STT_TLS;
        notes->last_offset = MAX(notes->last_offset, is_offset ? symbol.value : 0);
        if (is_offset || (elf->type == ET_REL ? text && symbol.section == text - elf->sections.items
                                              : is_function && !symbol.size))
            TRY(table_insert(task, is_offset ? &notes->thread_locals : &notes->noted,
                             symbol_key(elf, symbol.value, elf_symbol_name(elf, symbols, symbol))));
    }
    return true;
}

/* Static functions follow the symbol of their source file. Those that the linker made local follow
 * one with no name. */
static bool note_statics(Task *task, const Elf *elf, const Section *symbols, SymbolTable *table)
{
    Symbol unit = {.name = ""};
    for (size_t i = 0, count = elf_symbol_count(elf, symbols); i < count; i++) {
        ElfSymbol symbol = elf_symbol(elf, symbols, i);
        if (!symbol.is_local)
            break;
        if (symbol.type == STT_FILE) {
            unit.size++;
            TRY(unit.name = arena_format(task, &table->arena, "%s",
                                         base_name(elf_symbol_name(elf, symbols, symbol))));
        }
        unit.address = elf_symbol_address(elf, symbol.value);
        TRY(symbol.type != STT_FUNC || !*unit.name || vec_push(task, &table->statics, unit));
    }
    return vec_sort(task, &table->statics);
}

/* In the first 64-bit PowerPC ABI, a function's symbol is on a descriptor that points to it. */
static void follow_descriptor(const Elf *elf, const Section *descriptors, Symbol *symbol)
{
    Cursor descriptor = cursor_from(descriptors->contents, symbol->address - descriptors->address);
    uint64_t entry = elf_word(elf, &descriptor);
    if (!descriptor.overrun) {
        symbol->address = entry;
        symbol->kind = SYMBOL_CODE;
    }
}

static bool is_thread_local(const Elf *elf, const Notes *notes, const Symbol *symbol)
{
    return symbol->address <= notes->last_offset &&
           table_find(&notes->thread_locals, symbol_key(elf, symbol->address, symbol->name));
}

static void refine(const Elf *elf, const Notes *notes, Symbols *symbols, size_t first)
{
    const Section *descriptors =
        elf->target.machine == EM_PPC64 ? elf_section_named(elf, ".opd") : NULL;
    for (size_t i = first; i < symbols->size; i++) {
        Symbol *symbol = &symbols->items[i];
        while (i < symbols->size && is_thread_local(elf, notes, symbol))
            *symbol = symbols->items[--symbols->size];
        if (descriptors)
            follow_descriptor(elf, descriptors, symbol);
        if ((symbol->size && elf->type != ET_REL) || symbol->kind != SYMBOL_CODE)
            continue;
        bool is_noted = table_find(&notes->noted, symbol_key(elf, symbol->address, symbol->name));
        if (elf->type != ET_REL)
            symbol->typed = is_noted;
        else if (!is_noted)
            symbol->kind = SYMBOL_DATA;
    }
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

static NmRun nm_request(const Toolbox *toolbox, const ElfFile *file, const ElfFile *named)
{
    bool is_on_disk = named->path[0];
    return (NmRun){
        toolbox,
        !is_on_disk                            ? &toolbox->local_nm
        : named->elf.file.left > LARGEST_RIDER ? &toolbox->large_nm
                                               : &toolbox->nm,
        is_on_disk ? named->path : NULL,
        named->elf.file,
        &file->elf.target,
        .dynamic = !elf_section_of_type(&named->elf, SHT_SYMTAB),
        .process = NO_PROCESS,
    };
}

/* Whether the head start was on this very file. Its process is then the run's. */
static bool take_over(const Origin *origin, const ElfFile *named, NmRun *run)
{
    HeadStart *start = origin->head_start;
    if (!start || !start->run.process.command ||
        !same_file(&(start->debug.found ? &start->debug : &start->file)->status, &named->status))
        return false;
    run->is_portable = start->run.is_portable;
    run->format = start->run.format;
    run->process = start->run.process;
    start->run.process = NO_PROCESS;
    return true;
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
    bool is_on_disk = named->path[0];
    CLEANUP(nm_destroy) NmRun run = nm_request(search->toolbox, &origin->file, named);
    TRY(!list || take_over(origin, named, &run) || nm_start(task, &run));
    /* With no CPU idle, nm starts on this one, where the work below would hold it up. */
    if (elf_symbol_count(&named->elf, list) > MANY_SYMBOLS)
        leave_this_cpu();

    AUTO_FREE Symbols symbols = {0};
    AUTO_FREE IndirectStubs indirect = {0};
    CLEANUP(notes_destroy) Notes notes = {TABLE_OF(Key), .thread_locals = TABLE_OF(Key)};
    TRY(add_sections(task, table, elf) &&
        note_symbols(task, &named->elf, list, &notes, &run.expects_symbols));
    TRY(elf->type == ET_REL ||
        (eh_frame_read(task, elf, &table->frames) && symbol_table_sort_frames(task, table) &&
         plt_read(task, elf, table, &symbols, &indirect)));
    TRY(!search->wants_units || note_statics(task, &named->elf, list, table));
    release_pages(origin->file.mapping.bytes, origin->file.mapping.size); /* while there is time */
    size_t first = symbols.size;
    TRY(vec_reserve(task, &symbols, first + elf_symbol_count(&named->elf, list)));
    if (list && !nm_finish(task, &run, table, &symbols))
        return explain_failure(task, &run, named, &origin->problem);
    struct stat now;
    if (is_on_disk && (stat(named->path, &now) != 0 || !same_file(&named->status, &now))) {
        problem_set(&origin->problem, true,
                    "%s changed while it was being read; wait for the build to end", named->path);
        return true;
    }
    if (elf->type == ET_REL && !table->sections.size)
        symbols.size = first;
    refine(elf, &notes, &symbols, first);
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

static bool find_more_symbols(Task *task, const Search *search, const Image *image,
                              const ElfFile *file, ElfFile *debug)
{
    /* `strip -x` and `strip -K` leave a table with only some of the names. */
    return (elf_section_of_type(&file->elf, SHT_SYMTAB) &&
            !elf_section_named(&file->elf, ".gnu_debuglink")) ||
           search_debug_file(task, search, image, file, ".symtab", debug);
}

bool head_start_make(Task *task, HeadStart *start, const Search *search, const Image *image)
{
    TRY(search_binary(task, search, image, &start->file, NULL));
    TRY(!start->file.found || find_more_symbols(task, search, image, &start->file, &start->debug));
    const ElfFile *named = start->debug.found ? &start->debug : &start->file;
    CacheKey key = key_for(search, &start->file, named);
    if (!named->found ||
        elf_symbol_count(&named->elf, elf_symbol_list(&named->elf)) <= MANY_SYMBOLS ||
        cache_has(search->cache, &key))
        return true;
    start->image = image;
    start->run = nm_request(search->toolbox, &start->file, named);
    if (nm_start(task, &start->run))
        return true;
    nm_destroy(&start->run);
    return tool_failed(task);
}

void head_start_destroy(HeadStart *start)
{
    if (start->image)
        nm_destroy(&start->run);
    start->image = NULL;
    elf_file_destroy(&start->file);
    elf_file_destroy(&start->debug);
}

bool elf_symbols_read(Task *task, const Search *search, const Image *image, Origin *origin)
{
    origin->problem = (Problem){0};
    CLEANUP(elf_file_destroy) ElfFile debug = {0};
    TRY(find_more_symbols(task, search, image, &origin->file, &debug));
    const Elf *named = debug.found ? &debug.elf : &origin->file.elf;
    /* A named nm may know of symbols that the file doesn't show. */
    origin->is_cold = origin->forecast && !search->toolbox->nm.is_named &&
                      forecast_rules_out(origin->forecast, &origin->file, named);
    if (origin->is_cold)
        return true;
    TRY(!debug.found || read_or_recall(task, search, &debug, origin));
    TRY(origin->table || read_or_recall(task, search, &origin->file, origin));
    origin->has_code = origin->table && origin->file.elf.type != ET_REL;
    return true;
}
