/* Giving functions the names that users see, and their units. */
#include "model/model.h"

#include "symbols/nm.h"
#include "symbols/units.h"

bool model_name_functions(Task *task, const Model *model, const Toolbox *toolbox, bool demangle,
                          Arena *arena)
{
    const cperf_tables *tables = &model->tables;
    AUTO_FREE NameSlots slots = {0};
    const char *first_path = NULL;
    FOR_EACH (function, tables->functions) {
        /* Where cperf has read the symbol table itself, nm has yet to see the name. */
        const SymbolTable *table = model->files.items[function->binary].table;
        function->symbol = function->name;
        if (!function->size || !*function->name || !(table->index || is_mangled(function->name)))
            continue;
        TRY(vec_push(task, &slots, &function->name));
        first_path = first_path ? first_path : tables->binaries.items[function->binary].path;
    }
    if (!nm_name(task, toolbox, &slots, demangle ? DEMANGLE_ALL : DEMANGLE_NONE, arena))
        return tool_failed(task) && fail_to_name(task, first_path);
    FOR_EACH (function, tables->functions) {
        Symbol symbol = {function->address, .kind = equal(function->kind, "stub") ? SYMBOL_STUB
                                                    : equal(function->kind, "nameless")
                                                        ? SYMBOL_FRAME
                                                        : SYMBOL_CODE};
        function->symbol = function->symbol == function->name ? NULL : function->symbol;
        TRY(function->name = symbol_shown_name(task, arena, &symbol, function->name));
    }
    return true;
}

bool model_find_units(Task *task, Model *model)
{
    typedef struct {
        uint64_t binary;
        cperf_function *function;
    } Entry;
    AUTO_FREE VEC(Entry) entries = {0};
    FOR_EACH (function, model->tables.functions)
        if (model->files.items[function->binary].table && equal(function->kind, "symbol"))
            TRY(vec_push(task, &entries, (Entry){function->binary, function}));
    TRY(vec_sort(task, &entries));
    AUTO_FREE VEC(cperf_function *) own = {0};
    FOR_EACH (entry, entries) {
        TRY(vec_push(task, &own, entry->function));
        if (entry != vec_last(&entries) && entry[1].binary == entry->binary)
            continue;
        const SymbolTable *table = model->files.items[entry->binary].table;
        TRY(units_find(task, table, own.items, own.size, &model->arena) && task_poll(task));
        own.size = 0;
    }
    return true;
}
