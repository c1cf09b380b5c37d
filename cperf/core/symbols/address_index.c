#include "symbols/address_index.h"

#include "symbols/entries.h"

enum { SYMBOLS_IN_A_BUCKET = 2 };

typedef struct {
    uint32_t first; /* an entry, or 0: the table's own first entry is never a symbol */
    uint32_t reach; /* the last bucket that any of its symbols covers */
} Bucket;

struct AddressIndex {
    uint64_t lowest;
    unsigned shift;
    uint32_t bucket_count;
    Bucket *buckets;
    uint32_t *next; /* for each entry, the next in its bucket */
};

/* The first and last buckets also take what lies outside the sections. */
static inline uint32_t bucket_of(const struct AddressIndex *index, uint64_t address)
{
    uint64_t number = (MAX(address, index->lowest) - index->lowest) >> index->shift;
    return (uint32_t)MIN(number, index->bucket_count - 1);
}

static void choose_buckets(struct AddressIndex *index, const SymbolTable *table, size_t count)
{
    /* A kernel has one section at address 0, far from all the others. */
    const Symbol *last = vec_last(&table->sections);
    FOR_EACH (section, table->sections)
        index->lowest = index->lowest ? index->lowest : section->address;
    uint64_t span = last ? extent_of(last->address, last->size).end - index->lowest : 0;
    while (span >> index->shift > count / SYMBOLS_IN_A_BUCKET + 1)
        index->shift++;
    index->bucket_count = (uint32_t)(span >> index->shift) + 1;
}

/* Only symbols without a size can be special, so only their names have to be looked at. It sets
 * *size to how far one may reach, or `symbol->name` to NULL if it is to be left out. */
static bool examine_sizeless(Task *task, SymbolTable *table, ElfSymbol entry, Symbol *symbol)
{
    symbol->name = elf_symbol_name(&table->entries.symbols, entry);
    if (symbol->typed) {
        Extent frame = eh_frame_around(&table->frames, symbol->address);
        symbol->size = frame.start == symbol->address ? frame.end - frame.start : 0;
    }
    return symbol_table_sift(task, table, symbol);
}

bool address_index_build(Task *task, SymbolTable *table)
{
    const ElfSymbols *entries = &table->entries.symbols;
    size_t count = MIN(entries->count, UINT32_MAX - 2);
    struct AddressIndex index = {0};
    choose_buckets(&index, table, count);
    TRY(index.buckets = arena_allocate(task, &table->arena, index.bucket_count, sizeof(Bucket)));
    TRY(index.next = arena_reserve(task, &table->arena, count, sizeof *index.next));
    for (uint32_t number = 1; number < count; number++) {
        ElfSymbol entry = elf_symbol(entries, number);
        Symbol symbol;
        if (entry.section == SHN_ABS && entry.type != STT_FILE)
            note_special_symbol(table,
                                &(Symbol){entry.value, .name = elf_symbol_name(entries, entry)});
        if (!entry_to_symbol(table, entry, &symbol))
            continue;
        if (!entry.size) {
            TRY(examine_sizeless(task, table, entry, &symbol));
            if (!symbol.name)
                continue;
        }
        Bucket *bucket = &index.buckets[bucket_of(&index, symbol.address)];
        uint32_t reach = bucket_of(&index, extent_of(symbol.address, symbol.size).end);
        index.next[number] = bucket->first;
        *bucket = (Bucket){number, MAX(bucket->reach, reach)};
    }
    TRY(table->index = arena_copy(task, &table->arena, &index, sizeof index));
    return vec_sort(task, &table->marks);
}

static bool add_bucket(Task *task, const SymbolTable *table, uint32_t bucket, Symbols *symbols)
{
    for (uint32_t number = table->index->buckets[bucket].first; number;
         number = table->index->next[number])
        TRY(entry_add(task, table, number, symbols));
    return true;
}

/* A symbol without a size reaches to the next, unless a function covers it. So an address needs its
 * own bucket, the nearest on each side that have symbols, and any that reach into its own or the
 * one before. Going downwards, each of these is known by the time that it is passed. */
bool address_index_gather(Task *task, const SymbolTable *table, const SymbolQuery *queries,
                          size_t count, Symbols *symbols)
{
    enum { ASKED = 1, CHOSEN = 2 };
    const struct AddressIndex *index = table->index;
    AUTO_FREE uint8_t *states = allocate(task, index->bucket_count + 1, 1);
    TRY(states);
    for (const SymbolQuery *query = queries; query < queries + count; query++) {
        states[bucket_of(index, query->address)] = ASKED;
        if (query->symbol.size)
            states[bucket_of(index, query->symbol.address)] = ASKED;
    }
    uint32_t must_reach = UINT32_MAX;
    uint32_t above = index->bucket_count;
    bool wants_one_below = false;
    for (uint32_t number = index->bucket_count; number--;) {
        const Bucket *bucket = &index->buckets[number];
        if (states[number] || (wants_one_below && bucket->first)) {
            must_reach = number;
            wants_one_below = states[number];
            states[above] |= wants_one_below ? CHOSEN : 0;
        }
        if (bucket->first) {
            states[number] |= bucket->reach >= must_reach ? CHOSEN : 0;
            above = number;
        }
    }
    for (uint32_t number = 0; number < index->bucket_count; number++)
        if (states[number] & CHOSEN)
            TRY(add_bucket(task, table, number, symbols));
    return true;
}
