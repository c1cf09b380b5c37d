#include "model/jit_copies.h"

#include "maps/jit_dump.h"

typedef struct {
    uint64_t name; /* its number */
    cperf_counts counts;
    Attribution *owner;
    FunctionHits *found;
} Copy;

typedef VEC(Copy) Copies;

typedef struct {
    Arena *arena;
    cperf_counts totals;
    uint64_t next_address; /* to invent */
    bool crosses_binaries;
} Joiner;

/* In order of name, and then of binary. */
static bool list_copies(Task *task, Attribution *attributions, size_t count, Copies *copies)
{
    CLEANUP(arena_destroy) Arena names = {0};
    CLEANUP(table_destroy) Table numbers = TABLE_OF(StringEntry);
    for (Attribution *owner = attributions; owner < attributions + count; owner++) {
        if (owner->file->image->kind != IMAGE_JIT)
            continue;
        FOR_EACH (found, owner->functions) {
            if (!found->function.size)
                continue;
            StringEntry *name = table_insert_string(task, &numbers, &names, found->function.name);
            TRY(name);
            name->number = name->number ? name->number : copies->size + 1;
            TRY(vec_push(task, copies, (Copy){name->number, found->function.counts, owner, found}));
        }
    }
    return vec_sort(task, copies);
}

/* Whether the listings can follow one another, at addresses that need 64 bits. */
static bool have_code(Copies copies)
{
    FOR_EACH (copy, copies) {
        const Target *target = &copy->owner->file->target;
        if (!copy->found->function.has_code || !target->wide ||
            target->machine != copies.items->owner->file->target.machine)
            return false;
    }
    return true;
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(((const Hit *)left)->query.address, ((const Hit *)right)->query.address);
}

/* With code, the copies are laid end to end, the hottest first. Without, those of the binary that
 * gets them all keep their addresses. */
static bool join(Task *task, Joiner *joiner, Copies copies)
{
    Copy home = *copies.items;
    FunctionHits joined = {home.found->function, .hit_count = 0};
    cperf_function *function = &joined.function;
    function->has_code = have_code(copies);
    uint64_t size = 0;
    size_t hit_count = 0;
    FOR_EACH (copy, copies) {
        size += copy->found->function.size;
        hit_count += copy->found->hit_count;
    }
    Hit *hits = arena_reserve(task, joiner->arena, hit_count, sizeof *hits);
    uint8_t *code = NULL;
    TRY(hits && vec_sort_hottest_first(task, &copies, counts, joiner->totals));
    if (function->has_code) {
        TRY(code = arena_reserve(task, joiner->arena, (size_t)size, 1));
        function->address = joiner->next_address;
        function->size = size;
    }
    function->code = code;

    AUTO_FREE Sum sum = {0};
    FOR_EACH (copy, copies) {
        const cperf_function *own = &copy->found->function;
        bool moves = function->has_code || copy->owner != home.owner;
        for (size_t i = 0; i < copy->found->hit_count; i++) {
            Hit *hit = &hits[joined.hit_count++];
            *hit = copy->found->hits[i];
            hit->query.address += moves ? joiner->next_address - own->address : 0;
            TRY(sum_add_counters(task, &sum, hit->counters));
        }
        joiner->next_address += moves ? own->size : 0;
        joiner->crosses_binaries |= copy->owner != home.owner;
        code = code ? mempcpy(code, own->code, (size_t)own->size) : NULL;
        copy->found->hit_count = 0;
    }
    qsort(hits, hit_count, sizeof *hits, compare_addresses);
    joined.hits = hits;
    TRY(sum_take(task, &sum, joiner->arena, &function->counts));
    *home.found = joined;
    return true;
}

static void drop_joined(Attribution *attribution)
{
    size_t kept = 0;
    FOR_EACH (found, attribution->functions)
        if (found->hit_count)
            attribution->functions.items[kept++] = *found;
    attribution->functions.size = kept;
}

static bool count_again(Task *task, Arena *arena, const Attribution *attribution)
{
    AUTO_FREE Sum sum = {0};
    FOR_EACH (found, attribution->functions)
        FOR_EACH (count, found->function.counts)
            TRY(sum_add(task, &sum, *count));
    return sum_take(task, &sum, arena, &attribution->binary->counts);
}

static bool rank_binaries(Task *task, Model *model, Attribution *attributions, size_t count,
                          cperf_counts totals)
{
    typedef struct {
        cperf_binary binary;
        BinaryFile file;
        Attribution *attribution; /* NULL if it is out of scope */
    } Row;
    AUTO_FREE VEC(Row) rows = {0};
    cperf_binary *binaries = model->tables.binaries.items;
    for (Attribution *each = attributions; each < attributions + count; each++)
        if (each->file->image->kind == IMAGE_JIT)
            TRY(count_again(task, &model->arena, each));
    for (size_t i = 0, next = 0; i < model->files.size; i++) {
        bool is_in_scope = next < count && attributions[next].binary == &binaries[i];
        TRY(vec_push(
            task, &rows,
            (Row){binaries[i], model->files.items[i], is_in_scope ? &attributions[next++] : NULL}));
    }
    TRY(vec_sort_hottest_first(task, &rows, binary.counts, totals));
    for (size_t i = 0; i < rows.size; i++) {
        const Row *row = &rows.items[i];
        binaries[i] = row->binary;
        model->files.items[i] = row->file;
        if (row->attribution) {
            row->attribution->binary = &binaries[i];
            row->attribution->file = &model->files.items[i];
        }
    }
    return true;
}

bool jit_copies_join(Task *task, Model *model, Attribution *attributions, size_t count,
                     cperf_counts totals)
{
    AUTO_FREE Copies copies = {0};
    TRY(list_copies(task, attributions, count, &copies));
    if (!copies.size)
        return true;
    Joiner joiner = {&model->arena, totals, .next_address = 2 * FIRST_INVENTED_ADDRESS};
    for (size_t start = 0, size; start < copies.size; start += size) {
        size = count_up_to(copies.items + start, copies.size - start, sizeof(Copy),
                           copies.items[start].name);
        if (size > 1)
            TRY(join(task, &joiner, (Copies){copies.items + start, .size = size}));
    }
    for (size_t i = 0; i < count; i++)
        drop_joined(&attributions[i]);
    return !joiner.crosses_binaries || rank_binaries(task, model, attributions, count, totals);
}
