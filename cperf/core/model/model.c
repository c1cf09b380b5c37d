#include "model/model.h"

#include "model/jit_copies.h"

void model_drop_symbols(Model *model)
{
    FOR_EACH (file, model->files)
        symbol_table_release(&file->table);
}

void model_destroy(Model *model)
{
    cperf_tables *tables = &model->tables;
    model_drop_symbols(model);
    FOR_EACH (text, model->texts)
        text_destroy(text);
    void *lists[] = {model->texts.items,
                     model->files.items,
                     (void *)tables->events.items,
                     tables->binaries.items,
                     tables->functions.items,
                     tables->locations.items,
                     tables->location_counts.items,
                     tables->threads.items,
                     tables->thread_counts.items,
                     tables->stacks.items,
                     tables->stack_frames.items,
                     tables->stack_counts.items,
                     tables->stack_threads.items,
                     tables->branches.items,
                     tables->straight_runs.items,
                     tables->windows.items,
                     (void *)tables->comms.items};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]);
    arena_destroy(&model->arena);
}

typedef struct {
    AttributionContext context;
    VEC(Attribution) attributions; /* of the binaries that are in scope, in their order */
    size_t kernel;                 /* the index of the kernel's, or else 0 */
} Builder;

static void builder_destroy(Builder *builder)
{
    FOR_EACH (attribution, builder->attributions)
        attribution_destroy(attribution);
    free(builder->attributions.items);
}

static bool describe_binary(Task *task, const Image *image, Arena *arena, cperf_binary *binary)
{
    static const char *const KINDS[] = {[IMAGE_UNMAPPED] = "unknown", [IMAGE_FILE] = "file",
                                        [IMAGE_VDSO] = "vdso",        [IMAGE_JIT] = "jit",
                                        [IMAGE_KERNEL] = "kernel",    [IMAGE_MODULE] = "module",
                                        [IMAGE_KSYMBOL] = "module"};
    binary->kind = KINDS[image->kind];
    binary->path = image->path;
    binary->name = image_name(image);
    if (image->build_id.size)
        TRY(binary->build_id = arena_string(task, arena, build_id_hex(&image->build_id).text));
    return true;
}

/* Each image that has counters becomes a binary. */
static bool add_binaries(Task *task, Model *model, const Images *images, const Tally *tally,
                         Builder *builder)
{
    typedef struct {
        cperf_counts counts;
        CounterRange counters;
    } Sampled;
    AUTO_FREE VEC(Sampled) sampled = {0};
    AUTO_FREE Sum sum = {0};
    FOR_EACH (counter, tally->counters) {
        if (!sampled.size || counter_group(counter) != counter_group(counter - 1))
            TRY(vec_push(task, &sampled, (Sampled){.counters.items = counter}));
        sampled.items[sampled.size - 1].counters.size++;
    }
    FOR_EACH (each, sampled)
        TRY(sum_add_counters(task, &sum, each->counters) &&
            sum_take(task, &sum, &model->arena, &each->counts));
    TRY(vec_sort_hottest_first(task, &sampled, counts, tally->totals));

    /* Attributions point at these rows, which must not move. */
    TRY(vec_reserve(task, &model->tables.binaries, sampled.size) &&
        vec_reserve(task, &model->files, sampled.size));
    FOR_EACH (each, sampled) {
        const Image *image = &images->list.items[counter_group(each->counters.items)];
        cperf_binary binary = {.counts = each->counts};
        TRY(describe_binary(task, image, &model->arena, &binary));
        TRY(vec_push(task, &model->tables.binaries, binary) &&
            vec_push(task, &model->files, (BinaryFile){.image = image}));
        if (!is_in_scope(&builder->context, each->counts)) {
            task_log(task, "binary %s: too few samples to hold a hot function", image->path);
            continue;
        }
        if (image->kind == IMAGE_KERNEL)
            builder->kernel = builder->attributions.size;
        TRY(vec_push(task, &builder->attributions,
                     (Attribution){vec_last(&model->tables.binaries), vec_last(&model->files),
                                   .counters = each->counters}));
    }
    return true;
}

/* Reading the running kernel's symbols takes longest, so its job swaps with the first. */
static bool attribute_binary(Task *task, void *context, size_t index, size_t worker)
{
    (void)worker;
    Builder *builder = context;
    index = index == 0 ? builder->kernel : index == builder->kernel ? 0 : index;
    return attribute(task, &builder->context, &builder->attributions.items[index]) &&
           task_advance(task, 1);
}

typedef struct {
    cperf_counts counts;
    const Attribution *attribution;
    const FunctionHits *found;
} RankedFunction;

/* `locations` gets the location of each of the tally's counters. */
static bool add_function(Task *task, cperf_tables *tables, const Tally *tally,
                         const RankedFunction *ranked, uint32_t *locations)
{
    uint32_t number = (uint32_t)tables->functions.size;
    cperf_function function = ranked->found->function;
    function.binary = (uint32_t)(ranked->attribution->binary - tables->binaries.items);
    TRY(vec_push(task, &tables->functions, function));
    for (size_t i = 0; i < ranked->found->hit_count; i++) {
        const Hit *hit = &ranked->found->hits[i];
        uint32_t location = (uint32_t)tables->locations.size;
        TRY(vec_push(task, &tables->locations, (cperf_location){hit->query.address, number}));
        FOR_EACH (counter, hit->counters) {
            cperf_count count = counter_count(counter);
            TRY(counts_append(task, &tables->location_counts, location,
                              (cperf_counts){&count, count.samples > 0}));
            locations[counter - tally->counters.items] = location;
        }
    }
    return true;
}

static bool add_functions(Task *task, cperf_tables *tables, const Tally *tally,
                          const Builder *builder, uint32_t *locations)
{
    AUTO_FREE VEC(RankedFunction) ranked = {0};
    FOR_EACH (attribution, builder->attributions)
        FOR_EACH (found, attribution->functions)
            TRY(vec_push(task, &ranked,
                         (RankedFunction){found->function.counts, attribution, found}));
    TRY(vec_sort_hottest_first(task, &ranked, counts, tally->totals));
    FOR_EACH (function, ranked)
        TRY(add_function(task, tables, tally, function, locations));
    return true;
}

static bool add_threads(Task *task, cperf_tables *tables, const Tally *tally)
{
    FOR_EACH (thread, tally->threads)
        TRY(counts_append(task, &tables->thread_counts, tables->threads.size, thread->counts) &&
            vec_push(task, &tables->threads, *thread));
    return true;
}

bool model_build(Task *task, Model *model, const Search *search, const Images *images,
                 const Tally *tally, cperf_scope scope)
{
    CLEANUP(builder_destroy) Builder builder = {.context = {search, NULL, scope, tally->totals}};
    FOR_EACH (image, images->list)
        if (image->kind == IMAGE_KERNEL && !builder.context.kernel)
            builder.context.kernel = image;
    TRY(add_binaries(task, model, images, tally, &builder));
    size_t count = builder.attributions.size;
    task_begin_stage(task, "naming", count);
    /* With a cache, a worker may wait for a table that another reads, so there are spares. */
    TRY(run_jobs(task, attribute_binary, &builder, count,
                 worker_count() * (search->cache ? 2 : 1)));
    TRY(mappings_check(task, true)); /* before any warning about what wrong bytes said */
    FOR_EACH (attribution, builder.attributions) {
        arena_absorb(&model->arena, &attribution->arena);
        if (attribution->warning)
            task_warn(task, "%s", attribution->warning);
    }
    TRY(jit_copies_join(task, model, builder.attributions.items, count, tally->totals));

    cperf_tables *tables = &model->tables;
    tables->totals = tally->totals;
    tables->filter_hint = tally->summary.filter_hint;
    AUTO_FREE uint32_t *locations = allocate(task, tally->counters.size, sizeof *locations);
    TRY(locations && add_functions(task, tables, tally, &builder, locations));
    TRY(add_threads(task, tables, tally) && model_add_stacks(task, tables, tally, locations));
    if (tally->rows)
        TRY(rows_prepare(task, tally->rows, &tally->counters, locations, tables));
    return model_add_branches(task, tables, tally, locations) && task_end_stage(task);
}
