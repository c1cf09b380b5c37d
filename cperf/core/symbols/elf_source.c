/* The symbol table of an ELF file, or of its debug file. */
#include "symbols/source.h"

#include "base/table.h"
#include "symbols/address_index.h"
#include "symbols/cache.h"
#include "symbols/embedded.h"
#include "symbols/entries.h"
#include "symbols/nm.h"

static bool add_sections(Task *task, SymbolTable *table, const Elf *elf)
{
    FOR_EACH (section, elf->sections) {
        SectionRole role = section_role(elf, section);
        if (role == SECTION_IGNORED || !section->size)
            continue;
        Symbol symbol = {section->address, section->size,
                         arena_string(task, &table->arena, section->name),
                         .kind = role == SECTION_CODE ? SYMBOL_CODE : SYMBOL_DATA};
        TRY(symbol.name && vec_push(task, &table->sections, symbol));
    }
    return vec_sort(task, &table->sections);
}

bool elf_table_describe(Task *task, SymbolTable *table, const Elf *binary, const Elf *named)
{
    table->arch = arch_of(binary->target);
    table->is_full = elf_section_of_type(named, SHT_SYMTAB);
    TRY(entries_read(task, &table->arena, binary, named, &table->entries));
    TRY(add_sections(task, table, binary));
    if (binary->type == ET_REL)
        return true;
    return eh_frame_open(task, &table->frames, binary) &&
           plt_read(task, binary, &table->arena, &table->plt);
}

/* Makes the table independent of its files, which may be rebuilt while it is still in use. */
static bool copy_contents(Task *task, SymbolTable *table)
{
    ElfSymbols *symbols = &table->entries.symbols;
    Cursor *parts[] = {&symbols->entries,           &symbols->names,
                       &symbols->versions,          &table->entries.descriptors.bytes,
                       &table->frames.header.bytes, &table->frames.entries.bytes};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        TRY(parts[i]->at = arena_copy(task, &table->arena, parts[i]->at, parts[i]->left));
    return true;
}

static bool name_indirect_stubs(Task *task, SymbolTable *table)
{
    AUTO_FREE VEC(SymbolQuery) queries = {0};
    FOR_EACH (indirect, table->plt.indirect)
        TRY(vec_push(task, &queries, (SymbolQuery){.address = indirect->resolver}));
    if (!queries.size)
        return true;
    TRY(symbol_table_find(task, table, FIND_FUNCTION, queries.items, queries.size, &table->arena));
    FOR_EACH (query, queries) {
        const Symbol *resolver = &query->symbol;
        if (!resolver->name || resolver->kind != SYMBOL_CODE ||
            (resolver->address | 1) != (query->address | 1))
            continue;
        Symbol *stub =
            &table->plt.stubs.items[table->plt.indirect.items[query - queries.items].stub];
        Symbol *listed = (Symbol *)symbol_before(&table->functions, stub->address);
        stub->name = resolver->name;
        if (listed && listed->kind == SYMBOL_STUB && listed->address == stub->address)
            listed->name = resolver->name;
    }
    return true;
}

static Key entry_key(uint64_t value, const char *name)
{
    return key_of(value | 1, hash_bytes(name, strcspn(name, "@")) / 2);
}

/* nm prints neither types nor sections. So where the file has the same symbol, its entry says what
 * it is: a thread-local's offset, say, is no address. */
static bool correct_listed(Task *task, const SymbolTable *table, Symbols *symbols)
{
    const ElfSymbols *entries = &table->entries.symbols;
    CLEANUP(table_destroy) Table numbers = TABLE_OF(NumberEntry);
    for (size_t number = 0; number < entries->count; number++) {
        ElfSymbol entry = elf_symbol(entries, number);
        NumberEntry *known =
            table_insert(task, &numbers, entry_key(entry.value, elf_symbol_name(entries, entry)));
        TRY(known);
        known->number = number;
    }
    size_t kept = 0;
    FOR_EACH (symbol, *symbols) {
        const NumberEntry *known = table_find(&numbers, entry_key(symbol->address, symbol->name));
        ElfSymbol entry = elf_symbol(entries, known ? known->number : 0);
        Symbol corrected = *symbol;
        if (known && entry.section != SHN_ABS && !entry_to_symbol(table, entry, &corrected))
            continue;
        corrected.name = symbol->name;
        corrected.size = symbol->size;
        symbols->items[kept++] = corrected;
    }
    symbols->size = kept;
    return true;
}

/* Whether a tool would find at its path what cperf has read. */
static bool elf_file_is_on_disk(const ElfFile *file)
{
    return file->path[0] && file->elf.file.left == (size_t)file->status.st_size;
}

typedef struct {
    const Search *search;
    const ElfFile *named; /* the file with the symbols */
    SymbolSource *source;
} Request;

/* An nm that the user named may know what the file doesn't show, so it lists the whole file. */
static bool list_with_named_nm(Task *task, const Request *request, SymbolTable *table,
                               Symbols *symbols)
{
    const Elf *named = &request->named->elf;
    NmRequest nm = {request->search->toolbox, request->named->path, &named->target,
                    .is_dynamic = !table->is_full};
    const ElfSymbols *entries = &table->entries.symbols;
    for (size_t number = 0; number < entries->count && !nm.expects_symbols; number++) {
        ElfSymbol entry = elf_symbol(entries, number);
        nm.expects_symbols = entry.type == STT_FUNC && entry.section != SHN_UNDEF;
    }
    if (entries->count && !nm_list(task, &nm, &table->listing, symbols)) {
        TRY(tool_failed(task));
        if (!nm_blames_file(task, &nm))
            return task_poll(task) && fail_to_name(task, nm.path);
        problem_set(&request->source->problem, true, "%s is damaged (%s); put a whole copy there",
                    nm.path, task->error->message);
        return true;
    }
    return correct_listed(task, table, symbols);
}

/* A table that has only the file's own entries gets an index, which is quicker than a list. */
static bool add_symbols(Task *task, const Request *request, SymbolTable *table)
{
    AUTO_FREE Symbols symbols = {0};
    bool asks_nm = request->search->toolbox->nm.is_named && elf_file_is_on_disk(request->named);
    if (asks_nm)
        TRY(list_with_named_nm(task, request, table, &symbols));
    if (!table->is_full)
        TRY(embedded_symbols_add(task, table, &request->source->file.elf, &symbols));
    if (!asks_nm && !table->embedded)
        return address_index_build(task, table);
    if (!asks_nm)
        TRY(entries_list(task, table, &symbols));
    return symbol_table_fill(task, table, &symbols);
}

/* Leaves *result NULL if the file turns out to be no good. */
static bool read_table(Task *task, const void *context, SymbolTable **result)
{
    const Request *request = context;
    const ElfFile *named = request->named;
    Problem *problem = &request->source->problem;
    *problem = (Problem){0};
    CLEANUP(symbol_table_release) SymbolTable *table = symbol_table_create(task);
    TRY(table && elf_table_describe(task, table, &request->source->file.elf, &named->elf));
    if (request->search->cache)
        TRY(copy_contents(task, table));
    TRY(add_symbols(task, request, table) && name_indirect_stubs(task, table));
    if (elf_file_has_changed(named))
        problem_set(problem, true, "%s changed while it was being read; wait for the build to end",
                    named->path);
    *result = problem->text[0] ? NULL : symbol_table_share(table);
    return true;
}

static bool read_or_recall(Task *task, const Search *search, ElfFile *named, SymbolSource *source)
{
    CacheKey key = {{source->file.status, named->status}, source->file.elf.build_id};
    TRY(cache_get(task, search->cache, &key, read_table, &(Request){search, named, source},
                  &source->table));
    if (!source->table || search->cache)
        return true;
    /* The table has no copies, so the files stay mapped for as long as it lasts. */
    ElfFile *files[] = {&source->file, named};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        source->table->mappings[i] = files[i]->mapping;
        files[i]->mapping = (Mapping){0};
    }
    return true;
}

bool elf_source_read(Task *task, const Search *search, SymbolSource *source)
{
    const Elf *elf = &source->file.elf;
    CLEANUP(elf_file_destroy) ElfFile debug = {0};
    /* `strip -x` and `strip -K` leave a table with only some of the names. */
    if (!elf_section_of_type(elf, SHT_SYMTAB) || elf_section_named(elf, ".gnu_debuglink"))
        TRY(search_debug_file(task, search, source->image, &source->file, ".symtab", &debug));
    if (debug.found)
        TRY(read_or_recall(task, search, &debug, source));
    if (!source->table)
        TRY(read_or_recall(task, search, &source->file, source));
    source->has_code = source->table && elf->type != ET_REL;
    return true;
}
