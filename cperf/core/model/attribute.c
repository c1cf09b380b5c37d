#include "model/attribute.h"

void attribution_destroy(Attribution *attribution)
{
    free(attribution->hits.items);
    free(attribution->functions.items);
    arena_destroy(&attribution->arena);
}

typedef VEC(SymbolQuery) Queries;

/* Finds the ranges of addresses outside which no function has over the scope's share, in order.
 * Any run of counters with that share holds one of the few that are asked about here. */
static bool find_ranges_in_scope(Task *task, const AttributionContext *context,
                                 const SymbolSource *source, Attribution *attribution,
                                 Queries *ranges)
{
    double since_query = 0;
    FOR_EACH (counter, attribution->counters) {
        cperf_count count = counter_count(counter);
        since_query += counts_share((cperf_counts){&count, 1}, context->totals);
        SymbolQuery query = {0};
        if (since_query > context->scope.min_share * 0.99 && /* a margin for rounding */
            symbol_source_address(source, counter->key.value, &query.address)) {
            TRY(vec_push(task, ranges, query));
            since_query = 0;
        }
    }
    TRY(symbol_table_find(task, source->table, FIND_EXTENT, ranges->items, ranges->size,
                          &attribution->arena));
    FOR_EACH (range, *ranges)
        range->address = range->symbol.address;
    TRY(vec_sort(task, ranges));
    /* Each is made to reach as far as any before it, so that one look-up will do. */
    uint64_t end = 0;
    FOR_EACH (range, *ranges) {
        end = MAX(end, range->address + range->symbol.size);
        range->symbol.size = end - range->address;
    }
    return true;
}

static bool is_in_ranges(const Queries *ranges, uint64_t address)
{
    size_t passed = vec_count_up_to(ranges, address);
    return passed && symbol_covers(&ranges->items[passed - 1].symbol, address);
}

/* Makes a hit for each offset that may be in scope, and sorts them by function. */
static bool find_hits(Task *task, const AttributionContext *context, const SymbolSource *source,
                      Attribution *attribution)
{
    /* Without frames, samples that have no name may deserve a warning, so all are looked up. */
    bool has_ranges = context->scope.min_share > 0 && source->table && source->table->frames.count;
    AUTO_FREE Queries ranges = {0};
    if (has_ranges)
        TRY(find_ranges_in_scope(task, context, source, attribution, &ranges));
    AUTO_FREE Queries queries = {0};
    FOR_EACH (counter, attribution->counters) {
        Hit *last = vec_last(&attribution->hits);
        if (last && last->counters.items->key.value == counter->key.value) {
            last->counters.size++;
            continue;
        }
        Hit hit = {.counters = {counter, 1}};
        bool is_code = symbol_source_address(source, counter->key.value, &hit.query.address);
        if (has_ranges && !is_in_ranges(&ranges, hit.query.address))
            continue;
        if (is_code && source->table) {
            TRY(vec_push(task, &queries, hit.query));
            hit.function = queries.size; /* until the query is answered */
        }
        TRY(vec_push(task, &attribution->hits, hit));
    }
    if (!queries.size)
        return true; /* All are in [unknown], and so in order. */
    TRY(symbol_table_find(task, source->table, FIND_FUNCTION, queries.items, queries.size,
                          &attribution->arena));
    FOR_EACH (hit, attribution->hits) {
        hit->query = hit->function ? queries.items[hit->function - 1] : hit->query;
        hit->function = hit->query.symbol.name ? hit->query.symbol.address + 1 : 0;
    }
    return vec_sort(task, &attribution->hits);
}

static cperf_function function_of(const Symbol *symbol)
{
    static const char *const KINDS[] = {
        [SYMBOL_CODE] = "symbol", [SYMBOL_STUB] = "stub", [SYMBOL_FRAME] = "nameless"};
    if (!symbol->name)
        return (cperf_function){"[unknown]", .kind = "unknown"};
    return (cperf_function){symbol->name, KINDS[symbol->kind], .address = symbol->address,
                            .size = symbol->size};
}

/* The profile outlasts the symbol table, and the file may be rebuilt before a listing is made: so
 * the name and the code are copied. */
static bool copy_from_source(Task *task, const SymbolSource *source, Arena *arena,
                             cperf_function *function)
{
    TRY(function->name = arena_string(task, arena, function->name));
    function->has_code = source->has_code && function->size;
    if (!function->has_code || source->is_remote)
        return true;
    Cursor code = cursor_range(symbol_source_code(source, function->address), 0, function->size);
    function->has_code = !code.overrun;
    return code.overrun || (function->code = arena_copy(task, arena, code.at, code.left));
}

static bool find_functions(Task *task, const AttributionContext *context,
                           const SymbolSource *source, Attribution *attribution, Coverage *coverage)
{
    Arena *arena = &attribution->arena;
    AUTO_FREE Sum sum = {0};
    const Hit *end = attribution->hits.items + attribution->hits.size;
    for (const Hit *hit = attribution->hits.items; hit < end;) {
        const Symbol *symbol = &hit->query.symbol;
        FunctionHits found = {function_of(symbol), .hits = hit};
        for (; hit < end && hit->function == found.hits->function; hit++, found.hit_count++)
            TRY(sum_add_counters(task, &sum, hit->counters));
        TRY(sum_take(task, &sum, arena, &found.function.counts));
        coverage->has_named |= symbol->name && symbol->kind != SYMBOL_FRAME;
        coverage->has_nameless |= symbol->kind == SYMBOL_FRAME;
        if (!symbol->name)
            coverage->unknown = found.function.counts;
        if (!is_in_scope(context, found.function.counts))
            continue;
        TRY(copy_from_source(task, source, arena, &found.function));
        if (found.function.has_code || !context->scope.needs_code)
            TRY(vec_push(task, &attribution->functions, found));
    }
    return true;
}

static uint64_t nanoseconds_of(struct timespec time)
{
    return time.tv_sec > 0 ? (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec : 0;
}

static bool describe_file(Task *task, const Search *search, const SymbolSource *source,
                          Attribution *attribution)
{
    const ElfFile *found = &source->file;
    BinaryFile *file = attribution->file;
    cperf_binary *binary = attribution->binary;
    Arena *arena = &attribution->arena;
    file->table = symbol_table_share(source->table);
    if (!found->found && !source->is_remote)
        return true;
    if (found->path[0])
        TRY(file->path = arena_string(task, arena, found->path));
    else
        file->memory = found->elf.file;
    file->status = found->status;
    file->build_id = found->elf.build_id;
    file->target = found->elf.target;
    binary->arch = file->target.machine == EM_AARCH64 ? "aarch64" : arch_of(file->target)->family;
    /* A copy is newer than its build, but the recording is too. */
    uint64_t recorded = nanoseconds_of(search->recording->written);
    binary->built = found->found ? nanoseconds_of(found->status.st_mtim) : 0;
    binary->built = recorded ? MIN(binary->built, recorded) : binary->built;
    if (file->build_id.size && !build_id_matches(&file->image->build_id, &file->build_id))
        TRY(binary->build_id = arena_string(task, arena, build_id_hex(&file->build_id).text));

    const char *name = file->target.machine == EM_ARM ? ".ARM.attributes" : ".riscv.attributes";
    const Section *attributes = elf_section_named(&found->elf, name);
    if (!attributes)
        return true;
    Cursor contents = attributes->contents;
    TRY(contents.at = arena_copy(task, arena, contents.at, contents.left));
    file->attributes = (Section){.name = name, .type = SHT_ARM_ATTRIBUTES, .contents = contents};
    return true;
}

bool attribute(Task *task, const AttributionContext *context, Attribution *attribution)
{
    bool needs_code = context->scope.needs_code;
    CLEANUP(symbol_source_destroy) SymbolSource source = {.image = attribution->file->image};
    TRY(symbol_source_find(task, context->search, context->kernel, needs_code, &source));
    if (source.table)
        TRY(describe_file(task, context->search, &source, attribution));
    Coverage coverage = {0};
    if (source.has_code || !needs_code) {
        TRY(find_hits(task, context, &source, attribution));
        TRY(find_functions(task, context, &source, attribution, &coverage));
    }
    return explain_missing_names(task, context, &source, coverage, attribution);
}
