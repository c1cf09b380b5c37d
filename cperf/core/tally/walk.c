#include "tally/walk.h"

enum { THREAD_CACHE_SIZE = 64, MAX_HINTED_NAMES = 12 };

enum { IMAGE_NOT_SAMPLED, IMAGE_WANTED, IMAGE_UNWANTED };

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
    const size_t *parts; /* those to walk; NULL for all */
    Worker *workers;
    size_t worker_count;
    atomic_bool *is_sampled;   /* for each number of a thread span */
    _Atomic uint8_t *verdicts; /* for each image, if the filter has binaries */
    atomic_bool has_passed;    /* whether any sample has passed the filter */
} Walker;

static void walker_destroy(Walker *walker)
{
    free(walker->workers);
    free(walker->is_sampled);
    free((void *)walker->verdicts);
}

static bool walker_init(Task *task, Walker *walker, const Walk *walk, uint64_t part_count)
{
    walker->walk = walk;
    walker->worker_count = (size_t)MIN(worker_count(), part_count);
    size_t spans = walk->spans ? walk->spans->size + 1 : 0;
    size_t images = walk->filter->binary_count ? walk->images->list.size : 0;
    TRY(walker->workers = allocate(task, walker->worker_count, sizeof *walker->workers));
    TRY(walker->is_sampled = allocate(task, spans, sizeof *walker->is_sampled));
    TRY(walker->verdicts = allocate(task, images, sizeof *walker->verdicts));
    for (size_t i = 0; i < walker->worker_count; i++)
        walker->workers[i].places.spaces = walk->spaces;
    return true;
}

static const CachedThread *find_thread(const Walker *walker, Worker *worker, const Sample *sample)
{
    CachedThread *thread = &worker->threads[sample->tid % THREAD_CACHE_SIZE];
    if (!thread->known || thread->span.tid != sample->tid || thread->pid != sample->pid ||
        sample->when < thread->span.from || sample->when > thread->span.until) {
        const cperf_filter *filter = walker->walk->filter;
        *thread = (CachedThread){thread_spans_find(walker->walk->spans, sample->tid, sample->when),
                                 sample->pid, .known = true};
        thread->wanted = filter_wants_thread(filter, sample->pid, sample->tid, thread->span.name);
        walker->is_sampled[thread->span.number] = true;
    }
    return thread;
}

static bool is_in_wanted_image(const Walker *walker, Worker *worker, const Sample *sample)
{
    const Walk *walk = walker->walk;
    uint32_t image = places_find(&worker->places, sample, sample->mode, sample->ip)->image;
    if (walker->verdicts[image] == IMAGE_NOT_SAMPLED)
        walker->verdicts[image] = filter_wants_image(walk->filter, &walk->images->list.items[image])
                                      ? IMAGE_WANTED
                                      : IMAGE_UNWANTED;
    return walker->verdicts[image] == IMAGE_WANTED;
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
        if (filter->cpu_count) {
            const Event *event = &store->events->list.items[sample->event];
            if (!event->cpu_at)
                return fail(task, CPERF_ERROR_ARGUMENT,
                            "can't choose samples by CPU: those of %s don't name theirs; record "
                            "with --sample-cpu",
                            event->name);
            if (!filter_lists(filter->cpus, filter->cpu_count, (uint32_t)sample->details.cpu))
                continue;
        }
        if (!thread->wanted)
            continue;
        if (filter->binary_count && !is_in_wanted_image(walker, worker, sample))
            continue;
        threads[kept] = thread->span.number;
        if (&samples[kept++] != sample)
            samples[kept - 1] = *sample;
    }
    *count = kept;
    return true;
}

static bool feed(Task *task, Walker *walker, size_t worker_number, size_t part, Sample *samples,
                 size_t count, uint64_t weight)
{
    Worker *worker = &walker->workers[worker_number];
    worker->samples += count * weight;
    uint32_t threads[BATCH_SIZE];
    if (walker->walk->spans)
        TRY(filter_samples(task, walker, worker, samples, &count, threads));
    if (count && !walker->has_passed)
        walker->has_passed = true;
    SampleBatch batch = {samples, count, weight, threads, &worker->places, worker_number, part};
    FOR_EACH (consumer, walker->walk->consumers)
        TRY(consumer->take(task, consumer->context, &batch));
    return true;
}

static bool walk_part(Task *task, void *context, size_t index, size_t worker)
{
    Walker *walker = context;
    const Store *store = walker->walk->store;
    index = walker->parts ? walker->parts[index] : index;
    const Part *whole = &store->parts.items[index];
    Part part = *whole;
    Sample samples[BATCH_SIZE];
    for (size_t count; (count = store_read(store, &part, samples, BATCH_SIZE));)
        TRY(feed(task, walker, worker, index, samples, count, 1));
    /* A page fault maps the pages around it too, so reading one part brings back pages of its
     * neighbours. An earlier part is therefore released again. */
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
        TRY(feed(task, walker, worker, SIZE_MAX, &sample, 1, bundle->samples));
    }
    task_log(task, "counted %zu parts as %zu bundles", summary->part_count, summary->bundles.size);
    for (size_t i = 0; i < summary->part_count; i++) {
        Part *part = &store->parts.items[summary->first_part + i];
        TRY(task_advance(task, part->bytes.left));
        *part = (Part){0};
    }
    return true;
}

/* The hint with one more name in its list, unless it has that one or is long enough. */
static const char *add_name(Task *task, Arena *arena, Table *names, const char *hint,
                            const char *name)
{
    StringEntry *entry = table_insert_string(task, names, arena, name);
    if (!entry)
        return NULL;
    if (entry->number++ || names->size > MAX_HINTED_NAMES + 1)
        return hint;
    return arena_format(task, arena, "%s%s %s", hint, names->size > 1 ? "," : "",
                        names->size > MAX_HINTED_NAMES ? "..." : name);
}

/* For a filter that left nothing: how long the samples go on, or what their binaries or threads are
 * called. */
static const char *make_hint(Task *task, const Walker *walker, uint64_t latest, Arena *arena)
{
    const Walk *walk = walker->walk;
    const cperf_filter *filter = walk->filter;
    if (filter->by_time && filter->start > latest)
        return arena_format(task, arena, "the last sample comes %.3f s after the first",
                            (double)latest / 1e9);
    CLEANUP(table_destroy) Table names = TABLE_OF(StringEntry);
    const char *hint = "the sampled binaries are called";
    for (size_t i = 0; hint && filter->binary_count && i < walk->images->list.size; i++)
        if (walker->verdicts[i] != IMAGE_NOT_SAMPLED)
            hint = add_name(task, arena, &names, hint, image_name(&walk->images->list.items[i]));
    if (!hint || names.size)
        return hint;
    hint = "the sampled threads are called";
    FOR_EACH (span, *walk->spans)
        if (hint && filter->comm_count && span->name && walker->is_sampled[span->number])
            hint = add_name(task, arena, &names, hint, span->name);
    if (!hint || names.size)
        return hint;
    return filter->cpu_count ? "`cperf report --by cpu` lists the CPUs" : "";
}

bool walk_parts(Task *task, const Walk *walk, const size_t *parts, size_t count)
{
    CLEANUP(walker_destroy) Walker walker = {.parts = parts};
    TRY(walker_init(task, &walker, walk, count));
    return run_jobs(task, walk_part, &walker, count, walker.worker_count);
}

bool walk_samples(Task *task, const Walk *walk, Arena *arena, WalkSummary *summary)
{
    const Store *store = walk->store;
    CLEANUP(walker_destroy) Walker walker = {0};
    TRY(walker_init(task, &walker, walk, store->size / PART_SIZE + 1));
    const Worker *workers = walker.workers;
    size_t count = walker.worker_count;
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
