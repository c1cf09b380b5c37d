#include "tally/tally.h"

bool tally_scan(Task *task, History *history, Recording *recording, const cperf_source *source)
{
    TRY(history_init(task, history));
    TRY(recording_scan(task, recording, source, (Visitor){history_add, .context = history}));
    return history_finish(task, history, &recording->features, !recording->events.maps_are_untimed);
}

/* A table of Counters for each worker. */
typedef struct {
    Table items[MAX_WORKERS];
} WorkerTables;

static WorkerTables worker_tables_create(void)
{
    WorkerTables tables;
    for (size_t i = 0; i < MAX_WORKERS; i++)
        tables.items[i] = TABLE_OF(Counter);
    return tables;
}

static void worker_tables_destroy(WorkerTables *tables)
{
    for (size_t i = 0; i < MAX_WORKERS; i++)
        table_destroy(&tables->items[i]);
}

/* Into the first. */
static bool worker_tables_merge(Task *task, WorkerTables *tables)
{
    for (size_t i = 1; i < MAX_WORKERS; i++)
        TRY(counters_merge(task, tables->items, &tables->items[i]));
    return true;
}

static bool count_places(Task *task, void *context, const SampleBatch *batch)
{
    Table *counters = (Table *)context + batch->worker;
    Key keys[BATCH_SIZE];
    for (size_t i = 0; i < batch->size; i++) {
        const Sample *sample = &batch->items[i];
        ImageOffset place = batch_locate(batch, sample, sample->mode, sample->ip);
        keys[i] = counter_key(place.offset, place.image, sample->event);
        table_prefetch(counters, keys[i]);
    }
    for (size_t i = 0; i < batch->size; i++)
        TRY(counter_add(task, counters, keys[i], batch->weight, batch->items[i].period));
    return true;
}

static bool add_place(Task *task, Table *places, ImageOffset place)
{
    return counter_add(task, places, counter_key(place.offset, place.image, 0), 0, 0);
}

static bool collect_places(Task *task, WorkerTables *places, Arena *arena, Tally *tally)
{
    TRY(worker_tables_merge(task, places));
    for (size_t i = 0; i < MAX_WORKERS; i++)
        FOR_EACH (place, tally->stacks.workers[i].places)
            TRY(add_place(task, places->items, *place));
    TRY(branch_counter_merge(task, &tally->branches));
    FOR_EACH (branch, tally->branches.workers->branches)
        TRY(add_place(task, places->items, branch->from) &&
            add_place(task, places->items, branch->to));
    TRY(counters_list(task, places->items, &tally->counters));
    AUTO_FREE Sum sum = {0};
    return sum_add_counters(task, &sum,
                            (CounterRange){tally->counters.items, tally->counters.size}) &&
           sum_take(task, &sum, arena, &tally->totals);
}

bool tally_count(Task *task, const History *history, Recording *recording, const char *name,
                 const cperf_options *options, FoundFiles *files, Arena *arena, Tally *tally)
{
    Store *store = &recording->store;
    task_begin_stage(task, "counting", store->size);
    CLEANUP(spaces_destroy) Spaces own_spaces = {0};
    AUTO_FREE ThreadSpans own_spans = {0};
    Rows *rows = tally->rows;
    Spaces *spaces = rows ? &rows->spaces : &own_spaces;
    ThreadSpans *spans = rows ? &rows->spans : &own_spans;
    TRY(spaces_build(task, spaces, history));
    bool counts_threads = !options->scope.skips_threads;
    bool needs_spans = counts_threads || rows || filter_is_set(&options->filter);
    if (needs_spans)
        TRY(thread_spans_build(task, spans, history));

    CLEANUP(worker_tables_destroy) WorkerTables places = worker_tables_create();
    CLEANUP(worker_tables_destroy) WorkerTables threads = worker_tables_create();
    /* Growing costs more than counting does. The longer a run, the more of its samples differ. */
    uint64_t samples = MIN(store->sample_count, 1 << 15);
    TRY(table_reserve(task, places.items, (size_t)(samples * samples >> 15)));
    CLEANUP(unwinder_destroy) Unwinder unwinder = {0};
    if (options->stacks)
        TRY(unwinder_init(task, &unwinder, recording, &history->images, files));
    stack_counter_init(&tally->stacks, &unwinder, options);
    Consumer consumers[5] = {{count_places, places.items}};
    Walk walk = {store,
                 &history->images,
                 spaces,
                 needs_spans ? spans : NULL,
                 &options->filter,
                 {consumers, .size = 1}};
    if (counts_threads)
        consumers[walk.consumers.size++] = (Consumer){threads_take, threads.items};
    if (options->stacks)
        consumers[walk.consumers.size++] = (Consumer){stacks_take, &tally->stacks};
    if (rows) {
        TRY(rows_init(task, rows, &walk, options, &tally->stacks));
        consumers[walk.consumers.size++] = (Consumer){rows_note, rows};
    }
    branch_counter_init(&tally->branches, store);
    if (store_keeps_branches(store))
        consumers[walk.consumers.size++] = (Consumer){branches_take, &tally->branches};
    TRY(walk_samples(task, &walk, arena, &tally->summary));
    if (tally->summary.samples != store->sample_count)
        return fail_at(task, 0, "%s changed while it was being read; wait until it is complete",
                       name);
    if (options->stacks)
        TRY(mappings_check(task, true) && unwinder_warn(task, &unwinder));
    if (!rows)
        recording_close(recording);

    TRY(collect_places(task, &places, arena, tally) && worker_tables_merge(task, &threads));
    TRY(threads_collect(task, spans, threads.items, tally->totals, arena, &tally->threads));
    return task_end_stage(task);
}

size_t counter_at(const Counters *counters, ImageOffset place)
{
    size_t low = 0;
    for (size_t high = counters->size; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        const Counter *counter = &counters->items[middle];
        int order = COMPARE(counter_group(counter), place.image);
        if (order ? order < 0 : counter->key.value <= place.offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

void tally_destroy(Tally *tally)
{
    free(tally->counters.items);
    free(tally->threads.items);
    stack_counter_destroy(&tally->stacks);
    branch_counter_destroy(&tally->branches);
}
