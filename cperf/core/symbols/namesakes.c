/* Telling apart static functions that share a name, in a way that holds from build to build. */
#include "symbols/binaries.h"

/* What the binary has under one name, counting clones such as name.cold as the same name. */
typedef struct {
    Key key;
    uint64_t last_unit; /* Units count from 1. */
    bool has_global;

    bool has_two_units;
} Stem;

/* A clone's suffix starts with a dot. Two dots are Rust's way to write "::". */
static size_t stem_length(const char *name)
{
    size_t length = strcspn(name, ".");
    while (name[length] && name[length + 1] == '.')
        length += 2 + strcspn(name + length + 2, ".");
    return length;
}

static Key stem_key(const Symbol *symbol, uint64_t unit)
{
    return key_of(hash_bytes(symbol->name, stem_length(symbol->name)), unit);
}

static const Symbol *unit_of(const SymbolTable *table, const Symbol *symbol)
{
    const Symbol *unit = symbol_before(&table->statics, symbol->address);
    return unit && unit->address == symbol->address && !symbol->global ? unit : NULL;
}

/* `owners` gets each unit that has the function itself, and not only clones of it. */
static bool survey(Task *task, const SymbolTable *table, const Table *stems, Table *owners)
{
    FOR_EACH (symbol, table->functions) {
        Stem *stem = symbol->kind == SYMBOL_CODE ? table_find(stems, stem_key(symbol, 0)) : NULL;
        const Symbol *unit = stem ? unit_of(table, symbol) : NULL;
        if (!unit) {
            if (stem)
                stem->has_global = true;
            continue;
        }
        stem->has_two_units |= stem->last_unit && stem->last_unit != unit->size;
        stem->last_unit = unit->size;
        TRY(symbol->name[stem_length(symbol->name)] ||
            table_insert(task, owners, stem_key(symbol, unit->size)));
    }
    return true;
}

bool binary_tell_namesakes(Task *task, Binary *binary)
{
    const SymbolTable *table = binary->table;
    CLEANUP(table_destroy) Table stems = TABLE_OF(Stem);
    CLEANUP(table_destroy) Table owners = TABLE_OF(Key);
    FOR_EACH (function, binary->functions)
        if (function->symbol && unit_of(table, function->symbol))
            TRY(table_insert(task, &stems, stem_key(function->symbol, 0)));
    TRY(!stems.size || survey(task, table, &stems, &owners));
    FOR_EACH (function, binary->functions) {
        const Symbol *unit = function->symbol ? unit_of(table, function->symbol) : NULL;
        const Stem *stem = unit ? table_find(&stems, stem_key(function->symbol, 0)) : NULL;
        /* A global function's clones are static, in a unit that has no such function of its own. */
        if (stem &&
            (stem->has_global ? table_find(&owners, stem_key(function->symbol, unit->size)) != NULL
                              : stem->has_two_units))
            function->view.unit = unit->name;
    }
    return true;
}
