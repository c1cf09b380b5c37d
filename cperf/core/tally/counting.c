/* The second pass: threads count the parts of the store side by side. */
#include "tally/tally.h"

#include "base/parallel.h"
#include "base/text.h"

enum { BATCH_SIZE = 128, THREAD_CACHE_SIZE = 64, MAX_COMM_LENGTH = 15 };

typedef struct {
    ThreadSpan span;
    uint32_t pid;
    bool known;
    bool wanted;
} CachedThread;

/* What one thread has counted. */
typedef struct {
    Table by_place;
    Table by_thread;
    uint64_t samples;
    CachedThread threads[THREAD_CACHE_SIZE];
    Places places;
} Worker;

typedef struct {
    const TallyOptions *options;
    const Store *store;
    Stacks *stacks;
    const Spaces *spaces;
    ThreadSpans spans;
    VEC(Worker) workers;
} Counting;

static void counting_destroy(Counting *counting)
{

    free(counting->spans.items);
    FOR_EACH (worker, counting->workers) {
        table_destroy(&worker->by_place);
        table_destroy(&worker->by_thread);
    }
    free(counting->workers.items);
}

static bool lists_id(const uint32_t *ids, size_t count, uint32_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    return count == 0;
}

/* The kernel keeps only the start of a name, and users type all of it. */
static bool lists_comm(const cperf_filter *filter, const char *comm)
{
    for (size_t i = 0; comm && i < filter->comm_count; i++)
        if (strncmp(filter->comms[i], comm,
                    strlen(comm) == MAX_COMM_LENGTH ? MAX_COMM_LENGTH : SIZE_MAX / 2) == 0)
            return true;
    return filter->comm_count == 0;
}

static const CachedThread *find_thread(const Counting *counting, Worker *worker,
                                       const Sample *sample)
{
    CachedThread *thread = &worker->threads[sample->tid % THREAD_CACHE_SIZE];
    if (!thread->known || thread->span.tid != sample->tid || thread->pid != sample->pid ||
        sample->when < thread->span.from || sample->when > thread->span.until) {
        const cperf_filter *filter = &counting->options->filter;
        *thread = (CachedThread){thread_spans_find(&counting->spans, sample->tid, sample->when),
                                 sample->pid, .known = true};
        thread->wanted = lists_id(filter->pids, filter->pid_count, sample->pid) &&
                         lists_id(filter->tids, filter->tid_count, sample->tid) &&
                         lists_comm(filter, thread->span.name);
    }
    return thread;
}

/* Counts the samples by thread and by stack, and drops those that the filter doesn't want. */
static bool sift(Task *task, const Counting *counting, Worker *worker, Sample *samples,
                 size_t *count, uint64_t weight)
{
    const cperf_filter *filter = &counting->options->filter;
    size_t kept = 0;
    for (const Sample *sample = samples; sample < samples + *count; sample++) {
        if (filter->by_time) {
            const Event *event = &counting->store->events->list.items[sample->event];
            if (!event->time_at)
                return fail(task, CPERF_ERROR_ARGUMENT,
                            "can't choose samples by time: those of %s "
                            "have no timestamps; record with -T",
                            event->name);
            uint64_t elapsed = sample->time - counting->store->first_time;
            if (elapsed < filter->start || elapsed >= filter->end || sample_is_timeless(sample))
                continue;
        }
        const CachedThread *thread = find_thread(counting, worker, sample);
        if (!thread->wanted)
            continue;
        Key key = thread_key(sample->pid, &thread->span, sample->event);
        TRY(counter_add(task, &worker->by_thread, key, weight, sample->period));
        TRY(!counting->stacks ||
            stacks_add(task, counting->stacks, &worker->places, counting->store, sample));
        if (&samples[kept++] != sample)
            samples[kept - 1] = *sample;
    }
    *count = kept;
    return true;
}

/* Each stands for `weight` samples. There are up to BATCH_SIZE. */
static bool count_samples(Task *task, const Counting *counting, Worker *worker, Sample *samples,
                          size_t count, uint64_t weight)
{
    worker->samples += count * weight;
    TRY(!counting->options->threads || sift(task, counting, worker, samples, &count, weight));
    Key keys[BATCH_SIZE];
    for (size_t i = 0; i < count; i++) {
        const Sample *sample = &samples[i];
        const Place *place = places_find(&worker->places, sample, sample->mode, sample->ip);
        keys[i] = counter_key(sample->ip + place->bias, place->image, sample->event);
        table_prefetch(&worker->by_place, keys[i]);
    }
    for (size_t i = 0; i < count; i++)
        TRY(counter_add(task, &worker->by_place, keys[i], weight, samples[i].period));
    return true;
}

static bool count_part(Task *task, void *context, size_t index, size_t worker_number)
{
    const Counting *counting = context;
    Worker *worker = &counting->workers.items[worker_number];
    const Part *whole = &counting->store->parts.items[index];
    Part part = *whole;
    Sample samples[BATCH_SIZE];
    for (size_t count; (count = store_read(counting->store, &part, samples, BATCH_SIZE));)
        TRY(count_samples(task, counting, worker, samples, count, 1));
    /* A fault maps its neighbours too, so some of a part comes back while those beside it are read.
     */
    const Part *earlier = whole - MIN(index, 2 * counting->workers.size);
    if (whole->release)
        release_pages(whole->bytes.at, whole->bytes.left);
    if (earlier->release)
        release_pages(earlier->bytes.at, earlier->bytes.left);
    return task_advance(task, whole->bytes.left);
}

/* Whether its samples all have one place and, if that matters, one thread with one name. */
static bool is_uniform(const Counting *counting, Worker *worker, const Bundle *bundle)
{
    Sample sample = bundle_sample(bundle);
    return places_find(&worker->places, &sample, sample.mode, sample.ip)->until >=
               bundle->last_time &&
           (!counting->options->threads ||
            find_thread(counting, worker, &sample)->span.until >= bundle->last_time);
}

/* Counts a summary in place of its parts, if that gives the same. */
static bool count_summary(Task *task, void *context, size_t index, size_t worker_number)
{
    const Counting *counting = context;
    Worker *worker = &counting->workers.items[worker_number];
    const Summary *summary = &counting->store->summaries.items[index];
    FOR_EACH (bundle, summary->bundles)
        if (!is_uniform(counting, worker, bundle))
            return true;
    FOR_EACH (bundle, summary->bundles) {
        Sample sample = bundle_sample(bundle);
        TRY(count_samples(task, counting, worker, &sample, 1, bundle->samples));
    }
    task_log(task, "counted %zu parts as %zu bundles", summary->part_count, summary->bundles.size);
    for (size_t i = 0; i < summary->part_count; i++) {
        Part *part = &counting->store->parts.items[summary->first_part + i];
        TRY(task_advance(task, part->bytes.left));
        *part = (Part){0};
    }
    return true;
}

static bool count_parts(Task *task, Counting *counting)
{
    /* Stacks grow in one tree, so one thread counts them. */
    size_t wanted = counting->stacks ? 1 : worker_count();
    size_t workers = (size_t)MIN(wanted, counting->store->size / PART_SIZE + 1);
    TRY(counting->workers.items = allocate(task, workers, sizeof(Worker)));
    counting->workers.size = workers;
    /* Growing costs more than counting does. The longer a run, the more of its samples differ. */
    uint64_t samples = MIN(counting->store->sample_count, 1 << 15);
    size_t expected = (size_t)(samples * samples >> 15);
    FOR_EACH (worker, counting->workers) {
        worker->by_place = worker->by_thread = TABLE_OF(Counter);
        worker->places.spaces = counting->spaces;

        TRY(table_reserve(task, &worker->by_place, expected));
    }
    TRY(counting->options->filter.by_time ||
        run_jobs(task, count_summary, counting, counting->store->summaries.size, workers));
    TRY(run_jobs(task, count_part, counting, counting->store->parts.size, workers));
    Worker *first = counting->workers.items;
    for (Worker *other = first + 1; other < first + workers; other++) {
        TRY(counters_merge(task, &first->by_place, &other->by_place));
        TRY(counters_merge(task, &first->by_thread, &other->by_thread));
        first->samples += other->samples;
    }
    return true;
}

static bool collect(Task *task, Tally *tally, const Counting *counting)
{
    Worker *all = counting->workers.items;
    tally->recorded_samples = all->samples;
    FOR_EACH (node, tally->stacks.nodes)
        TRY(counter_add(task, &all->by_place, counter_key(node->offset, node->image, 0), 0, 0));
    TRY(counters_list(task, &all->by_place, &tally->counters));
    AUTO_FREE Sum sum = {0};
    FOR_EACH (counter, tally->counters)
        TRY(sum_add(task, &sum, counter_count(counter)));
    TRY(sum_take(task, &sum, &tally->arena, &tally->totals));
    return threads_collect(task, &tally->arena, &counting->spans, &all->by_thread, tally->totals,
                           &tally->threads);
}

bool tally_count(Task *task, Tally *tally, Recording *recording, const char *name,
                 const TallyOptions *options)
{
    const char *arch = recording->features.arch;
    tally->stacks = stacks_create();
    tally->stacks.by_period = options->stacks_by_period;
    tally->stacks.has_link_register = arch && starts_with(arch, "ppc");
    CLEANUP(counting_destroy)
    Counting counting = {options, &recording->store, options->stacks ? &tally->stacks : NULL,
                         .spaces = &tally->spaces};
    TRY(!options->threads || thread_spans_build(task, &counting.spans, &tally->history));
    TRY(count_parts(task, &counting) && collect(task, tally, &counting));
    if (tally->recorded_samples != recording->store.sample_count)
        return fail_at(task, 0, "%s changed while it was being read; wait until it is complete",
                       name);
    recording_close(recording);
    spaces_destroy(&tally->spaces);
    return task_end_stage(task);
}
