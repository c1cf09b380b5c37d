#include "symbols/units.h"

#include "base/table.h"
#include "symbols/entries.h"

/* What the binary has under one name, counting clones as having their parent's. */
typedef struct {
    Key key;
    size_t last_unit; /* the number of its entry */
    bool has_global;
    bool has_two_units;
} Family;

typedef struct {
    Table families;
    Table units;   /* of NumberEntry: by address, the unit of each static function in a family */
    Table parents; /* of Key: each unit that has a family's function itself, not only clones */
} Survey;

static void survey_destroy(Survey *survey)
{
    table_destroy(&survey->families);
    table_destroy(&survey->units);
    table_destroy(&survey->parents);
}

static uint64_t family_hash(const char *name)
{
    return hash_bytes(name, cperf_parent_length(name, strlen(name)));
}

static bool add_member(Task *task, Survey *survey, const Symbol *symbol, size_t unit)
{
    uint64_t hash = family_hash(symbol->name);
    Family *family = table_find(&survey->families, key_of(hash, 0));
    if (!family)
        return true;
    family->has_global |= !unit;
    if (!unit)
        return true;
    family->has_two_units |= family->last_unit && family->last_unit != unit;
    family->last_unit = unit;
    NumberEntry *place = table_insert(task, &survey->units, key_of(symbol->address, hash / 2));
    TRY(place);
    place->number = unit;
    size_t length = strlen(symbol->name);
    bool is_clone = cperf_parent_length(symbol->name, length) < length;
    return is_clone || table_insert(task, &survey->parents, key_of(hash, unit));
}

/* Static functions follow the entry of their source file. Those that the linker made local follow
 * one with no name. */
static bool survey_entries(Task *task, const SymbolTable *table, Survey *survey)
{
    const ElfSymbols *entries = &table->entries.symbols;
    for (size_t number = 0, unit = 0; number < entries->count; number++) {
        ElfSymbol entry = elf_symbol(entries, number);
        Symbol symbol;
        if (entry.type == STT_FILE)
            unit = *elf_symbol_name(entries, entry) ? number : 0;
        if (entry.type != STT_FUNC || !entry_to_symbol(table, entry, &symbol))
            continue;
        symbol.name = elf_symbol_name(entries, entry);
        TRY(add_member(task, survey, &symbol, symbol.global ? 0 : unit));
    }
    return true;
}

static uint64_t function_hash(const cperf_function *function)
{
    return family_hash(function->symbol ? function->symbol : function->name);
}

/* The number of the entry of a function's unit, or 0 if it needs none. */
static size_t unit_in(const Survey *survey, uint64_t address, uint64_t hash)
{
    const Family *family = table_find(&survey->families, key_of(hash, 0));
    const NumberEntry *unit = table_find(&survey->units, key_of(address, hash / 2));
    if (!unit)
        return 0;
    /* A global function's clones are static, in a unit that has no such function of its own. */
    if (family->has_global)
        return table_find(&survey->parents, key_of(hash, unit->number)) ? unit->number : 0;
    return family->has_two_units ? unit->number : 0;
}

/* The caller holds the lock of the known units. */
static bool give_units(Task *task, const SymbolTable *table, cperf_function *const *functions,
                       size_t count, Arena *arena)
{
    Table *known = &table->known_units->numbers;
    CLEANUP(survey_destroy)
    Survey survey = {TABLE_OF(Family), TABLE_OF(NumberEntry), TABLE_OF(Key)};
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = function_hash(functions[i]);
        if (!table_find(known, key_of(functions[i]->address, hash / 2)))
            TRY(table_insert(task, &survey.families, key_of(hash, 0)));
    }
    if (survey.families.size)
        TRY(survey_entries(task, table, &survey));
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = function_hash(functions[i]);
        Key key = key_of(functions[i]->address, hash / 2);
        NumberEntry *unit = table_find(known, key);
        if (!unit) {
            TRY(unit = table_insert(task, known, key));
            unit->number = unit_in(&survey, functions[i]->address, hash);
        }
        if (!unit->number)
            continue;
        const ElfSymbols *entries = &table->entries.symbols;
        const char *path = elf_symbol_name(entries, elf_symbol(entries, unit->number));
        TRY(functions[i]->unit = arena_string(task, arena, base_name(path)));
    }
    return true;
}

bool units_find(Task *task, const SymbolTable *table, cperf_function *const *functions,
                size_t count, Arena *arena)
{
    pthread_mutex_lock(&table->known_units->lock);
    bool found = give_units(task, table, functions, count, arena);
    pthread_mutex_unlock(&table->known_units->lock);
    return found;
}
