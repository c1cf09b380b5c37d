#include "tally/walk.h"

enum { THREAD_CACHE_SIZE = 64, MAX_COMM_LENGTH = 15, MAX_HINTED_NAMES = 12 };

typedef struct {
    ThreadSpan span;
    uint32_t pid;
    bool known;
    bool wanted;
} CachedThread;

typedef struct {
    uint64_t samples;
    uint64_t latest; /* from the first sample; known only if the filter has times */
    CachedThread threads[THREAD_CACHE_SIZE];
    Places places;
} Worker;

typedef struct {
    const Walk *walk;
    Worker *workers;
    size_t worker_count;
    atomic_bool *is_sampled; /* for each number of a thread span */
    atomic_bool has_passed;  /* whether any sample has, the filter */
} Walker;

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

static const CachedThread *find_thread(const Walker *walker, Worker *worker, const Sample *sample)
{
    CachedThread *thread = &worker->threads[sample->tid % THREAD_CACHE_SIZE];
    if (!thread->known || thread->span.tid != sample->tid || thread->pid != sample->pid ||
        sample->when < thread->span.from || sample->when > thread->span.until) {
        const cperf_filter *filter = walker->walk->filter;
        *thread = (CachedThread){thread_spans_find(walker->walk->spans, sample->tid, sample->when),
                                 sample->pid, .known = true};
        thread->wanted = lists_id(filter->pids, filter->pid_count, sample->pid) &&
                         lists_id(filter->tids, filter->tid_count, sample->tid) &&
                         lists_comm(filter, thread->span.name);
        walker->is_sampled[thread->span.number] = true;
    }
    return thread;
}

/* Finds each sample's thread, and drops those that the filter doesn't want. */
static bool filter_samples(Task *task, const Walker *walker, Worker *worker, Sample *samples,
                           size_t *count, uint32_t *threads)
{
    const Store *store = walker->walk->store;
    const cperf_filter *filter = walker->walk->filter;
    size_t kept = 0;
    for (const Sample *sample = samples; sample < samples + *count; sample++) {
        const CachedThread *thread = find_thread(walker, worker, sample);
        if (filter->by_time) {
            const Event *event = &store->events->list.items[sample->event];
            if (!event->time_at)
                return fail(task, CPERF_ERROR_ARGUMENT,
                            "can't choose samples by time: those of %s have no timestamps; record "
                            "with -T",
                            event->name);
            if (sample_is_timeless(sample))
                continue;
            uint64_t elapsed = sample->time - store->first_time;
            worker->latest = MAX(worker->latest, elapsed);
            if (elapsed < filter->start || elapsed >= filter->end)
                continue;
        }
        if (!thread->wanted)
            continue;
        threads[kept] = thread->span.number;
        if (&samples[kept++] != sample)
            samples[kept - 1] = *sample;
    }
    *count = kept;
    return true;
}

static bool feed(Task *task, Walker *walker, size_t worker_number, Sample *samples, size_t count,
                 uint64_t weight)
{
    Worker *worker = &walker->workers[worker_number];
    worker->samples += count * weight;
    uint32_t threads[BATCH_SIZE];
    if (walker->walk->spans)
        TRY(filter_samples(task, walker, worker, samples, &count, threads));
    if (count && !walker->has_passed)
        walker->has_passed = true;
    SampleBatch batch = {samples, count, weight, threads, &worker->places, worker_number};
    FOR_EACH (consumer, walker->walk->consumers)
        TRY(consumer->take(task, consumer->context, &batch));
    return true;
}

static bool walk_part(Task *task, void *context, size_t index, size_t worker)
{
    Walker *walker = context;
    const Store *store = walker->walk->store;
    const Part *whole = &store->parts.items[index];
    Part part = *whole;
    Sample samples[BATCH_SIZE];
    for (size_t count; (count = store_read(store, &part, samples, BATCH_SIZE));)
        TRY(feed(task, walker, worker, samples, count, 1));
    /* A fault maps its neighbours too, so some of a part comes back while those beside it are read.
     */
    const Part *earlier = whole - MIN(index, 2 * walker->worker_count);
    if (whole->release)
        release_pages(whole->bytes.at, whole->bytes.left);
    if (earlier->release)
        release_pages(earlier->bytes.at, earlier->bytes.left);
    return task_advance(task, whole->bytes.left);
}

/* Whether its samples all have one place and, if that matters, one thread with one name. */
static bool is_uniform(const Walker *walker, Worker *worker, const Bundle *bundle)
{
    Sample sample = bundle_sample(bundle);
    if (places_find(&worker->places, &sample, sample.mode, sample.ip)->until < bundle->last_time)
        return false;
    return !walker->walk->spans ||
           find_thread(walker, worker, &sample)->span.until >= bundle->last_time;
}

/* Feeds a summary's bundles in place of its parts, if that gives the same. */
static bool walk_summary(Task *task, void *context, size_t index, size_t worker)
{
    Walker *walker = context;
    Store *store = walker->walk->store;
    const Summary *summary = &store->summaries.items[index];
    FOR_EACH (bundle, summary->bundles)
        if (!is_uniform(walker, &walker->workers[worker], bundle))
            return true;
    FOR_EACH (bundle, summary->bundles) {
        Sample sample = bundle_sample(bundle);
        TRY(feed(task, walker, worker, &sample, 1, bundle->samples));
    }
    task_log(task, "counted %zu parts as %zu bundles", summary->part_count, summary->bundles.size);
    for (size_t i = 0; i < summary->part_count; i++) {
        Part *part = &store->parts.items[summary->first_part + i];
        TRY(task_advance(task, part->bytes.left));
        *part = (Part){0};
    }
    return true;
}

/* For a filter that left nothing: how long the samples go on, or what their threads are called. */
static const char *make_hint(Task *task, const Walker *walker, uint64_t latest, Arena *arena)
{
    const cperf_filter *filter = walker->walk->filter;
    if (filter->by_time && filter->start > latest)
        return arena_format(task, arena, "the last sample comes %.3f s after the first",
                            (double)latest / 1e9);
    CLEANUP(table_destroy) Table names = TABLE_OF(StringEntry);
    const char *hint = "";
    FOR_EACH (span, *walker->walk->spans) {
        if (!hint || !span->name || !walker->is_sampled[span->number] || !filter->comm_count)
            continue;
        StringEntry *name = table_insert_string(task, &names, arena, span->name);
        if (!name)
            return NULL;
        if (name->number++ || names.size > MAX_HINTED_NAMES + 1)
            continue;
        hint = arena_format(task, arena, "%s%s%s", hint,
                            *hint ? ", " : "the sampled threads are called ",
                            names.size > MAX_HINTED_NAMES ? "..." : span->name);
    }
    return hint;
}

bool walk_samples(Task *task, const Walk *walk, Arena *arena, WalkSummary *summary)
{
    const Store *store = walk->store;
    size_t count = (size_t)MIN(worker_count(), store->size / PART_SIZE + 1);
    AUTO_FREE Worker *workers = allocate(task, count, sizeof *workers);
    AUTO_FREE atomic_bool *is_sampled =
        allocate(task, walk->spans ? walk->spans->size + 1 : 0, sizeof *is_sampled);
    TRY(workers && is_sampled);
    for (size_t i = 0; i < count; i++)
        workers[i].places.spaces = walk->spaces;
    Walker walker = {walk, workers, count, .is_sampled = is_sampled};
    if (!walk->filter->by_time)
        TRY(run_jobs(task, walk_summary, &walker, store->summaries.size, count));
    TRY(run_jobs(task, walk_part, &walker, store->parts.size, count));

    *summary = (WalkSummary){0};
    uint64_t latest = 0;
    for (size_t i = 0; i < count; i++) {
        summary->samples += workers[i].samples;
        latest = MAX(latest, workers[i].latest);
    }
    if (summary->samples && !walker.has_passed)
        TRY(summary->filter_hint = make_hint(task, &walker, latest, arena));
    return true;
}
