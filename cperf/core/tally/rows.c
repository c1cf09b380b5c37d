#include "tally/rows.h"

#include "base/sort.h"

enum { ROWS_PER_DELIVERY = 256, MAX_PARTS_AT_ONCE = 8 };

bool rows_init(Task *task, Rows *rows, const Walk *walk, const cperf_options *options,
               const StackCounter *stacks)
{
    rows->filter = *walk->filter;
    rows->walk = *walk;
    rows->walk.filter = &rows->filter;
    rows->stacks = options->stacks ? stacks : NULL;
    rows->hides_kernel = options->hides_kernel;
    rows->locations = TABLE_OF(NumberEntry);
    for (size_t i = 0; i < walk->store->parts.size; i++)
        TRY(vec_push(task, &rows->parts, (RowPart){.first_time = UINT64_MAX}));
    return true;
}

void rows_destroy(Rows *rows)
{
    FOR_EACH (part, rows->parts) {
        free(part->stacks.items);
        free(part->run.items);
    }
    free(rows->parts.items);
    spaces_destroy(&rows->spaces);
    free(rows->spans.items);
    table_destroy(&rows->locations);
    free(rows->waiting.items);
    free(rows->heap.items);
    *rows = (Rows){0};
}

bool rows_note(Task *task, void *context, const SampleBatch *batch)
{
    const Rows *rows = context;
    RowPart *part = &rows->parts.items[batch->part];
    uint64_t first_time = part->first_time;
    uint64_t last_time = part->last_time;
    FOR_EACH (sample, *batch) {
        first_time = MIN(first_time, sample->time);
        last_time = MAX(last_time, sample_is_timeless(sample) ? 0 : sample->time);
    }
    part->first_time = first_time;
    part->last_time = last_time;
    part->count += batch->size;
    part->worker = batch->worker;
    for (size_t i = 0; rows->stacks && i < batch->size; i++)
        TRY(vec_push(task, &part->stacks, rows->stacks->workers[batch->worker].of_batch[i]));
    return true;
}

/* A row's comm is its span's number. Threads that no record names have none, but for the idle one.
 */
static bool list_comms(Task *task, const ThreadSpans *spans, cperf_tables *tables)
{
    TRY(vec_push(task, &tables->comms, NULL));
    FOR_EACH (span, *spans)
        TRY(vec_push(task, &tables->comms, span->name));
    return vec_push(task, &tables->comms, thread_spans_find(spans, 0, 0).name);
}

bool rows_prepare(Task *task, Rows *rows, const Counters *counters, const uint32_t *locations,
                  cperf_tables *tables)
{
    rows->stacks = NULL;
    FOR_EACH (counter, *counters) {
        Key key = key_of(counter->key.value, counter_group(counter));
        NumberEntry *entry = table_insert(task, &rows->locations, key);
        TRY(entry);
        entry->number = locations[counter - counters->items];
    }
    cperf_row_facts *facts = &tables->rows;
    facts->first_time = rows->walk.store->first_time;
    facts->earliest_time = UINT64_MAX;
    FOR_EACH (part, rows->parts) {
        RunHead start = {part->first_time, (size_t)(part - rows->parts.items), 0};
        if (part->count)
            TRY(vec_push(task, &rows->waiting, start));
        if (part->first_time)
            facts->earliest_time = MIN(facts->earliest_time, part->first_time);
        facts->last_time = MAX(facts->last_time, part->last_time);
    }
    if (facts->earliest_time == UINT64_MAX)
        facts->earliest_time = facts->first_time;
    /* Without samples, the columns are those that any event would have had. */
    const Events *events = rows->walk.store->events;
    for (size_t i = 0; i < (tables->totals.size ? tables->totals.size : events->list.size); i++) {
        const Event *event =
            &events->list.items[tables->totals.size ? tables->totals.items[i].event : i];
        facts->has_cpu |= event->cpu_at != 0;
        facts->has_data_address |= event->data_address_at != 0;
        facts->has_weight |= (event->sample_type & SAMPLE_ANY_WEIGHT) != 0;
    }
    return vec_sort(task, &rows->waiting) && list_comms(task, rows->walk.spans, tables);
}

/* The kernel has the upper half of 64-bit addresses. Where it runs elsewhere, any address that it
 * touches may be its own. Code that has no map may be the kernel's, whatever the sample's mode. */
static void hide_kernel_addresses(const Sample *sample, ImageOffset place, cperf_row *row)
{
    bool is_user = sample->mode == MODE_USER && place.image != UNMAPPED_IMAGE;
    bool is_upper = row->ip >> 63;
    if (row->data_address >> 63 || (!is_user && !is_upper))
        row->data_address = 0;
    if (!is_user || is_upper)
        row->ip = 0;
}

static bool fail_changed(Task *task)
{
    return fail_at(task, 0, "the recording changed while it was being read");
}

static bool add_to_run(Task *task, void *context, const SampleBatch *batch)
{
    const Rows *rows = context;
    RowPart *part = &rows->parts.items[batch->part];
    if (part->run.size + batch->size > part->count)
        return fail_changed(task);
    TRY(vec_reserve(task, &part->run, part->count));
    uint32_t idle_comm = (uint32_t)rows->walk.spans->size + 1;
    for (size_t i = 0; i < batch->size; i++) {
        const Sample *sample = &batch->items[i];
        ImageOffset place = batch_locate(batch, sample, sample->mode, sample->ip);
        const NumberEntry *location =
            table_find(&rows->locations, key_of(place.offset, place.image));
        if (!location)
            return fail_changed(task);
        cperf_row *row = &part->run.items[part->run.size];
        *row = (cperf_row){
            .time = sample->time,
            .period = sample->period,
            .ip = sample->ip,
            .data_address = sample->details.data_address,
            .weight = sample->details.weight,
            .pid = (int32_t)sample->pid,
            .tid = (int32_t)sample->tid,
            .cpu = (int32_t)sample->details.cpu,
            .event = sample->event,
            .comm = batch->threads[i] || sample->tid ? batch->threads[i] : idle_comm,
            .location = (uint32_t)location->number,
            .stack = part->stacks.size ? part->stacks.items[part->run.size] : 0,
        };
        if (rows->hides_kernel)
            hide_kernel_addresses(sample, place, row);
        part->run.size++;
    }
    return part->run.size < part->count || vec_sort(task, &part->run);
}

/* Rows of one time stay in the order of the file. */
static bool comes_before(const RunHead *a, const RunHead *b)
{
    return a->time != b->time ? a->time < b->time : a->part < b->part;
}

static bool heap_push(Task *task, Rows *rows, RunHead head)
{
    TRY(vec_push(task, &rows->heap, head));
    RunHead *heap = rows->heap.items;
    size_t at = rows->heap.size - 1;
    for (; at && comes_before(&head, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = head;
    return true;
}

static void heap_replace_top(Rows *rows, RunHead head)
{
    RunHead *heap = rows->heap.items;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < rows->heap.size; at = child) {
        child += child + 1 < rows->heap.size && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &head))
            break;
        heap[at] = heap[child];
    }
    heap[at] = head;
}

/* Makes runs of the next few parts, side by side. */
static bool start_runs(Task *task, Rows *rows)
{
    const RunHead *starts = &rows->waiting.items[rows->started];
    size_t parts[MAX_PARTS_AT_ONCE];
    size_t count = MIN(MIN(worker_count(), COUNT_OF(parts)), rows->waiting.size - rows->started);
    for (size_t i = 0; i < count; i++)
        parts[i] = starts[i].part;
    Consumer consumer = {add_to_run, rows};
    Walk walk = rows->walk;
    walk.consumers = (__typeof__(walk.consumers)){&consumer, .size = 1};
    TRY(walk_parts(task, &walk, parts, count));
    for (size_t i = 0; i < count; i++) {
        const RowPart *part = &rows->parts.items[parts[i]];
        if (part->run.size != part->count)
            return fail_changed(task);
        TRY(heap_push(task, rows, starts[i]));
        rows->started++;
    }
    return true;
}

/* The earliest row that isn't in the run at the top of the heap. */
static RunHead runner_up(const Rows *rows)
{
    RunHead best = {UINT64_MAX, SIZE_MAX, 0};
    if (rows->started < rows->waiting.size)
        best = rows->waiting.items[rows->started];
    for (size_t child = 1; child <= 2 && child < rows->heap.size; child++)
        if (comes_before(&rows->heap.items[child], &best))
            best = rows->heap.items[child];
    return best;
}

/* Takes rows from the earliest run until it is another's turn. Returns how many. */
static size_t take_earliest(Rows *rows, cperf_row *taken, size_t most)
{
    RunHead head = rows->heap.items[0];
    RunHead rival = runner_up(rows);
    RowPart *part = &rows->parts.items[head.part];
    const cperf_row *run = part->run.items;
    size_t count = 0;
    do {
        taken[count++] = run[head.next++];
        if (head.next == part->run.size) {
            free(part->run.items);
            part->run = (__typeof__(part->run)){0};
            head = rows->heap.items[--rows->heap.size];
            break;
        }
        head.time = run[head.next].time;
    } while (count < most && comes_before(&head, &rival));
    heap_replace_top(rows, head);
    return count;
}

bool rows_read(Task *task, Rows *rows, uint64_t count, const cperf_row_sink *sink)
{
    cperf_row ready[ROWS_PER_DELIVERY];
    size_t size = 0;
    while (count) {
        if (!rows_are_left(rows))
            return fail(task, CPERF_ERROR_ARGUMENT, "the profile has no more rows");
        if (rows->started < rows->waiting.size &&
            (!rows->heap.size ||
             comes_before(&rows->waiting.items[rows->started], rows->heap.items)))
            TRY(start_runs(task, rows));
        size_t taken =
            take_earliest(rows, ready + size, (size_t)MIN(ROWS_PER_DELIVERY - size, count));
        size += taken;
        count -= taken;
        if (size == ROWS_PER_DELIVERY || count == 0) {
            sink->take(sink->context, ready, size);
            size = 0;
        }
    }
    return true;
}
