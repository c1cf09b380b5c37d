#include "symbols/symbol_table.h"

#include "base/sort.h"
#include "base/text.h"

#include <inttypes.h>

SymbolTable *symbol_table_create(Task *task)
{
    SymbolTable *table = allocate(task, 1, sizeof *table);
    return table ? symbol_table_share(table) : NULL;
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
    free(table->frames.items);
    free(table->data.items);
    free(table->slots.items);
    free(table->marks.items);
    free(table->sections.items);
    free(table->statics.items);
    free(table->modules.items);
    text_destroy(&table->listing);
    arena_destroy(&table->arena);
    free(table);
}

const Symbol *symbol_before(const Symbols *symbols, uint64_t address)
{
    size_t count = vec_count_up_to(symbols, address);
    return count ? &symbols->items[count - 1] : NULL;
}

static bool covers(const Symbol *symbol, uint64_t address)
{
    return symbol && address - symbol->address < symbol->size;
}

static uint64_t end_of(const Symbol *symbol)
{
    return symbol->address + MIN(symbol->size, UINT64_MAX - symbol->address);
}

/* The function, or the innermost of those around it, that covers an address. */
static const Symbol *covering(const SymbolTable *table, const Symbol *function, uint64_t address)
{
    while (function && !covers(function, address))
        function = function->outer ? &table->functions.items[function->outer - 1] : NULL;
    return function;
}

static const Symbol *named_function(const SymbolTable *table, uint64_t address)
{
    if (!table->overlay)
        return covering(table, symbol_before(&table->functions, address), address);
    uint32_t rank = overlay_find(table->overlay, address, NO_RANK).below;
    return rank == NO_RANK ? NULL : &table->functions.items[rank];
}

const Symbol *symbol_table_function(const SymbolTable *table, uint64_t address)
{
    const Symbol *function = named_function(table, address);
    const Symbol *frame = function ? NULL : symbol_before(&table->frames, address);
    return covers(frame, address) && !named_function(table, frame->address) ? frame : function;
}

const Symbol *symbol_table_label(const SymbolTable *table, uint64_t address)
{
    const Symbol *function = symbol_table_function(table, address);
    if (function)
        return function;
    const Symbol *slot = symbol_before(&table->slots, address);
    if (slot && slot->address == address)
        return slot;
    const Symbol *data = symbol_before(&table->data, address);
    if (covers(data, address))
        return data;
    /* The nearest name, as objdump has it, would mislead where most names are gone. */
    if (!table->is_full) {
        const Symbol *section = symbol_before(&table->sections, address);
        return covers(section, address) ? section : NULL;
    }
    function = symbol_before(&table->functions, address);
    return !function || (data && data->address > function->address) ? data : function;
}

const char *symbol_shown_name(Task *task, Arena *arena, const Symbol *symbol, const char *demangled)
{
    if (symbol->kind == SYMBOL_FRAME)
        return arena_format(task, arena, "sub_%" PRIx64, symbol->address);
    return symbol->kind == SYMBOL_STUB ? arena_format(task, arena, "%s@plt", demangled) : demangled;
}

/* This is perf's order, with two more tests: without the version, `free` would be called `cfree`,
 * and an ifunc's stub could be named after its resolver. */
static bool is_better_name(const Symbol *a, const Symbol *b)
{
    int order = COMPARE(a->size > 0, b->size > 0);
    order = order ? order : COMPARE(a->indirect, b->indirect);
    order = order ? order : COMPARE(a->version, b->version);
    order = order ? order : COMPARE(a->typed, b->typed);
    order = order ? order : COMPARE(b->weak, a->weak);
    order = order ? order : COMPARE(a->global, b->global);
    if (order)
        return order > 0;
    size_t underscores[] = {strspn(a->name, "_"), strspn(b->name, "_")};
    size_t lengths[] = {strlen(a->name), strlen(b->name)};
    order = COMPARE(underscores[1], underscores[0]);
    order = order ? order : COMPARE(lengths[0], lengths[1]);
    return (order ? order : strcmp(b->name, a->name)) > 0;
}

/* Finds the section of each of some rising addresses. False if it isn't code. */
static inline bool is_in_code(const SymbolTable *table, uint64_t address, const Symbol **section)
{
    if (!covers(*section, address))
        *section = symbol_before(&table->sections, address);
    return !table->sections.size || (covers(*section, address) && (*section)->kind == SYMBOL_CODE);
}

static uint64_t size_within(const Symbol *section, const Symbol *symbol)
{
    return section ? MIN(symbol->size, end_of(section) - symbol->address) : symbol->size;
}

bool symbol_table_sort_frames(Task *task, SymbolTable *table)
{
    TRY(vec_sort(task, &table->frames));
    const Symbol *section = NULL;
    size_t kept = 0;
    FOR_EACH (frame, table->frames) {
        if (frame->size && is_in_code(table, frame->address, &section)) {
            Symbol *own = &table->frames.items[kept++];
            if (own != frame)
                *own = *frame;
            own->size = size_within(section, frame);
        }
    }
    table->frames.size = kept;
    return true;
}

/* All that starts at one address. */
typedef struct {
    const Symbol *code; /* the best name */
    const Symbol *data;
    const Symbol *section; /* NULL if none are known */
    uint64_t size;         /* the largest of the code's */
    uint64_t next;         /* where the next code starts, or 0 */
} Group;

static void choose(const Symbol **best, const Symbol *symbol)
{
    if (!*best || is_better_name(symbol, *best))
        *best = symbol;
}

/* How far a function without a size reaches: 0 if it is only a label. */
static uint64_t implied_size(const SymbolTable *table, const Group *group, const Symbol *outer)
{
    const Symbol *symbol = group->code;
    const Symbols *frames = &table->frames;
    size_t passed = vec_count_up_to(frames, symbol->address);
    if (symbol->typed && passed && frames->items[passed - 1].address == symbol->address)
        return frames->items[passed - 1].size;
    /* Among exports, the code after a label may be any number of static functions. */
    if (!table->is_full ||
        (outer && outer->kind == SYMBOL_CODE && !symbol->typed && !symbol->global))
        return 0;
    uint64_t end = group->next ? group->next : group->section ? UINT64_MAX : symbol->address;
    end = passed < frames->size ? MIN(end, frames->items[passed].address) : end;
    end = outer ? MIN(end, end_of(outer)) : end;
    return end - symbol->address;
}

static bool add_function(Task *task, SymbolTable *table, const Group *group)
{
    Symbols *functions = &table->functions;
    const Symbol *outer = covering(table, vec_last(functions), group->code->address);
    uint64_t size = group->size ? group->size : implied_size(table, group, outer);
    uint32_t outer_number = outer ? (uint32_t)(outer - functions->items) + 1 : 0;
    if (size == 0)
        return true;
    TRY(vec_push(task, functions, *group->code));
    Symbol *function = &functions->items[functions->size - 1];
    function->outer = outer_number;
    function->size = size;
    function->size = size_within(group->section, function);
    return true;
}

bool symbol_table_fill(Task *task, SymbolTable *table, Symbols *all)
{
    TRY(vec_sort(task, all));
    /* Each function is written over symbols that have been read. */
    const Symbols *symbols = &(Symbols){all->items, .size = all->size};
    table->functions = (Symbols){all->items, .capacity = all->capacity};
    *all = (Symbols){0};
    const Symbol *section = NULL;
    for (size_t i = 0; i < symbols->size;) {
        uint64_t address = symbols->items[i].address;
        bool is_code = is_in_code(table, address, &section);
        Group group = {.section = section};
        for (; i < symbols->size && symbols->items[i].address == address; i++) {
            const Symbol *symbol = &symbols->items[i];
            if (symbol->kind == SYMBOL_MARK) {
                TRY(vec_push(task, &table->marks, *symbol));

            } else if (symbol->kind == SYMBOL_DATA || !is_code) {
                choose(&group.data, symbol);
            } else {
                choose(&group.code, symbol);
                group.size = MAX(group.size, symbol->size);
            }
        }
        for (size_t next = i; group.code && !group.size && !group.next && next < symbols->size;
             next++)
            if (symbols->items[next].kind != SYMBOL_MARK &&
                (!table->sections.size || symbols->items[next].kind != SYMBOL_DATA))
                group.next = symbols->items[next].address;
        TRY(!group.data || vec_push(task, &table->data, *group.data));
        TRY(!group.code || add_function(task, table, &group));
    }
    return true;
}
