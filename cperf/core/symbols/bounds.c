#include "symbols/bounds.h"

void bounds_destroy(Bounds *bounds)
{
    free(bounds->functions.items);
    free(bounds->data.items);
}

static uint64_t end_of(const Symbol *symbol)
{
    return extent_of(symbol->address, symbol->size).end;
}

const Symbol *bounds_function_at(const Bounds *bounds, uint64_t address)
{
    const Symbol *function = symbol_before(&bounds->functions, address);
    while (function && !symbol_covers(function, address))
        function = bounds_outer(bounds, function);
    return function;
}

/* Reads what linkers put in a name: a version, or on PowerPC that it is a stub's. */
static bool unpack_name(Task *task, const Arch *arch, Arena *arena, Symbol *symbol)
{
    const char *callee = arch->machine == EM_PPC64 ? strstr(symbol->name, ".plt_call.") : NULL;
    if (callee) {
        symbol->name = callee + strlen(".plt_call.");
        symbol->kind = SYMBOL_STUB;
    }
    /* Go's names can hold an '@' too, and then go on as a path. */
    const char *tag = strchr(symbol->name, '@');
    if (!tag || tag == symbol->name || strpbrk(tag, "/()"))
        return true;
    symbol->version = tag[1] == '@' ? 1 : -1;
    return (symbol->name = arena_copy(task, arena, symbol->name, (size_t)(tag - symbol->name)));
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
    order = order ? order : COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
    order = order ? order : COMPARE(strlen(a->name), strlen(b->name));
    return (order ? order : strcmp(b->name, a->name)) > 0;
}

static void choose(const Symbol **best, const Symbol *symbol)
{
    if (!*best || is_better_name(symbol, *best))
        *best = symbol;
}

/* All that starts at one address. */
typedef struct {
    const Symbol *code; /* the best name */
    const Symbol *data;
    const Symbol *section; /* NULL if none are known */
    uint64_t size;         /* the largest of the code's */
    uint64_t next;         /* where the next symbol starts, or 0 */
} Aliases;

/* How far a function without a size reaches: 0 if it is only a label. */
static uint64_t implied_size(const SymbolTable *table, const Aliases *aliases, const Symbol *outer)
{
    const Symbol *symbol = aliases->code;
    Extent frame = eh_frame_around(&table->frames, symbol->address);
    if (symbol->typed && frame.start == symbol->address && frame.end)
        return frame.end - frame.start;
    /* Among exports, the code after a label may be any number of static functions. */
    if (!table->is_full ||
        (outer && outer->kind == SYMBOL_CODE && !symbol->typed && !symbol->global))
        return 0;
    uint64_t end = aliases->next ? aliases->next : aliases->section ? UINT64_MAX : symbol->address;
    uint64_t next_frame = eh_frame_next_start(&table->frames, symbol->address);
    end = MIN(end, next_frame);
    end = outer ? MIN(end, end_of(outer)) : end;
    return end > symbol->address ? end - symbol->address : 0;
}

static bool add_function(Task *task, const SymbolTable *table, const Aliases *aliases,
                         Bounds *bounds)
{
    Symbol function = *aliases->code;
    const Symbol *outer = vec_last(&bounds->functions);
    while (outer && !symbol_covers(outer, function.address))
        outer = bounds_outer(bounds, outer);
    function.outer = outer ? (uint32_t)(outer - bounds->functions.items) + 1 : 0;
    function.size = aliases->size ? aliases->size : implied_size(table, aliases, outer);
    if (aliases->section)
        function.size = MIN(function.size, end_of(aliases->section) - function.address);
    return function.size == 0 || vec_push(task, &bounds->functions, function);
}

bool bounds_work_out(Task *task, const SymbolTable *table, Symbols *symbols, Arena *arena,
                     Bounds *bounds)
{
    FOR_EACH (symbol, *symbols)
        TRY(unpack_name(task, table->arch, arena, symbol));
    FOR_EACH (stub, table->plt.stubs)
        TRY(vec_push(task, symbols, *stub));
    TRY(vec_sort(task, symbols));
    for (size_t i = 0; i < symbols->size;) {
        uint64_t address = symbols->items[i].address;
        const Symbol *section = symbol_before(&table->sections, address);
        bool is_in_code = !table->sections.size ||
                          (symbol_covers(section, address) && section->kind == SYMBOL_CODE);
        Aliases aliases = {.section = section};
        for (; i < symbols->size && symbols->items[i].address == address; i++) {
            const Symbol *symbol = &symbols->items[i];
            bool is_code = is_in_code && symbol->kind != SYMBOL_DATA;
            choose(is_code ? &aliases.code : &aliases.data, symbol);
            aliases.size = MAX(aliases.size, is_code ? symbol->size : 0);
        }
        aliases.next = i < symbols->size ? symbols->items[i].address : 0;
        if (aliases.data)
            TRY(vec_push(task, &bounds->data, *aliases.data));
        if (aliases.code)
            TRY(add_function(task, table, &aliases, bounds));
    }
    return true;
}
