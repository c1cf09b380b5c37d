#include "symbols/symbol_table.h"

#include "symbols/address_index.h"
#include "symbols/bounds.h"

#include <inttypes.h>

SymbolTable *symbol_table_create(Task *task)
{
    SymbolTable *table = allocate(task, 1, sizeof *table);
    KnownUnits *units = table ? allocate(task, 1, sizeof *units) : NULL;
    if (!units) {
        free(table);
        return NULL;
    }
    pthread_mutex_init(&units->lock, NULL);
    units->numbers = TABLE_OF(NumberEntry);
    table->known_units = units;
    table->arch = arch_of((Target){0});
    return symbol_table_share(table);
}

SymbolTable *symbol_table_share(SymbolTable *table)
{
    table->references++;
    return table;
}

void symbol_table_release(SymbolTable **reference)
{
    SymbolTable *table = *reference;
    *reference = NULL;
    if (!table || --table->references)
        return;
    free(table->functions.items);
    free(table->data.items);
    free(table->sections.items);
    free(table->marks.items);
    free(table->modules.items);
    pthread_mutex_destroy(&table->known_units->lock);
    table_destroy(&table->known_units->numbers);
    free(table->known_units);
    eh_frame_destroy(&table->frames);
    plt_destroy(&table->plt);
    text_destroy(&table->listing);
    for (size_t i = 0; i < COUNT_OF(table->mappings); i++)
        mapping_destroy(&table->mappings[i]);
    arena_destroy(&table->arena);
    free(table);
}

void note_special_symbol(SymbolTable *table, const Symbol *symbol)
{
    const char *name = symbol->name;
    if (name[0] != '_')
        return;
    if (equal(name, "_text"))
        table->text = symbol->address;
    else if (equal(name, "_stext"))
        table->stext = symbol->address;
    else if (equal(name, "__global_pointer$"))
        table->global_pointer = symbol->address;
}

static bool is_mark(const Arch *arch, const char *name)
{
    return name[0] == '$' && (arch->has_marks || !arch->family) && name[1] &&
           strchr("adtx", name[1]) && (!name[2] || name[2] == '.' || starts_with(name, "$xrv"));
}

bool symbol_table_sift(Task *task, SymbolTable *table, Symbol *symbol)
{
    note_special_symbol(table, symbol);
    if (is_mark(table->arch, symbol->name))
        TRY(vec_push(task, &table->marks, *symbol));
    else if (*symbol->name && !starts_with(symbol->name, ".L"))
        return true;
    symbol->name = NULL;
    return true;
}

bool symbol_table_fill(Task *task, SymbolTable *table, Symbols *all)
{
    size_t kept = 0;
    FOR_EACH (symbol, *all) {
        TRY(symbol_table_sift(task, table, symbol));
        if (symbol->name)
            all->items[kept++] = *symbol;
    }
    all->size = kept;
    CLEANUP(bounds_destroy) Bounds bounds = {0};
    TRY(vec_sort(task, &table->marks) && bounds_work_out(task, table, all, &table->arena, &bounds));
    table->functions = bounds.functions;
    table->data = bounds.data;
    bounds = (Bounds){0};
    return true;
}

/* For an address that is in no function. */
static const Symbol *label_at(const SymbolTable *table, const Bounds *bounds, uint64_t address)
{
    const Symbol *slot = symbol_before(&table->plt.slots, address);
    if (slot && slot->address == address)
        return slot;
    const Symbol *data = symbol_before(&bounds->data, address);
    if (symbol_covers(data, address))
        return data;
    /* The nearest name, as objdump has it, would mislead where most names are gone. */
    if (!table->is_full) {
        const Symbol *section = symbol_before(&table->sections, address);
        return symbol_covers(section, address) ? section : NULL;
    }
    const Symbol *function = symbol_before(&bounds->functions, address);
    return !function || (data && data->address > function->address) ? data : function;
}

/* The frame around an address, as a function. Its size is 0 if there is none. */
static Symbol frame_at(const SymbolTable *table, uint64_t address)
{
    static const Symbol EVERYWHERE = {.size = UINT64_MAX, .kind = SYMBOL_CODE};
    const Symbol *section =
        table->sections.size ? symbol_before(&table->sections, address) : &EVERYWHERE;
    if (!symbol_covers(section, address) || section->kind != SYMBOL_CODE)
        return (Symbol){0};
    Extent frame = eh_frame_around(&table->frames, address);
    if (frame.start == frame.end || frame.start < section->address)
        return (Symbol){0};
    uint64_t room = section->size - (frame.start - section->address);
    return (Symbol){frame.start, MIN(frame.end - frame.start, room), "", .kind = SYMBOL_FRAME};
}

static Symbol extent_around(const Bounds *bounds, const Symbol *function, const SymbolQuery *query)
{
    const Symbol *frame = &query->symbol;
    Extent all =
        frame->size ? extent_of(frame->address, frame->size) : extent_of(query->address, 0);
    for (; function; function = bounds_outer(bounds, function)) {
        all.start = MIN(all.start, function->address);
        all.end = MAX(all.end, extent_of(function->address, function->size).end);
    }
    return (Symbol){all.start, .size = all.end - all.start};
}

static Symbol answer(const SymbolTable *table, const Bounds *bounds, QueryKind kind,
                     const SymbolQuery *query)
{
    const Symbol *found = bounds_function_at(bounds, query->address);
    if (kind == FIND_EXTENT)
        return extent_around(bounds, found, query);
    /* A frame that starts in a named function is a part of that one, and no function itself. */
    if (!found && query->symbol.size && !bounds_function_at(bounds, query->symbol.address))
        return query->symbol;
    if (!found && kind == FIND_LABEL)
        found = label_at(table, bounds, query->address);
    return found ? *found : (Symbol){0};
}

bool symbol_table_find(Task *task, const SymbolTable *table, QueryKind kind, SymbolQuery *queries,
                       size_t count, Arena *arena)
{
    /* Until it is answered, a query holds its frame. Neighbours mostly share one. */
    for (size_t i = 0; i < count; i++)
        queries[i].symbol = i && symbol_covers(&queries[i - 1].symbol, queries[i].address)
                                ? queries[i - 1].symbol
                                : frame_at(table, queries[i].address);
    CLEANUP(bounds_destroy) Bounds nearby = {0};
    if (table->index) {
        AUTO_FREE Symbols symbols = {0};
        TRY(address_index_gather(task, table, queries, count, &symbols));
        TRY(bounds_work_out(task, table, &symbols, arena, &nearby));
    }
    const Bounds *bounds = table->index ? &nearby : &(Bounds){table->functions, table->data};
    for (size_t i = 0; i < count; i++)
        queries[i].symbol = answer(table, bounds, kind, &queries[i]);
    return true;
}

const char *symbol_shown_name(Task *task, Arena *arena, const Symbol *symbol, const char *demangled)
{
    if (symbol->kind == SYMBOL_FRAME)
        return arena_format(task, arena, "sub_%" PRIx64, symbol->address);
    return symbol->kind == SYMBOL_STUB ? arena_format(task, arena, "%s@plt", demangled) : demangled;
}
