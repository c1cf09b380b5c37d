#include "tally/tally.h"

bool tally_scan(Task *task, Tally *tally, Recording *recording, const cperf_source *source)
{
    History *history = &tally->history;
    TRY(history_init(task, history) &&
        recording_scan(task, recording, source, (Visitor){history_add, .context = history}));
    task_begin_stage(task, "counting", recording->store.size);
    return history_finish(task, history, &recording->features,
                          !recording->events.maps_are_untimed) &&
           spaces_build(task, &tally->spaces, history);
}

const Image *tally_likely_file(const Tally *tally, const Recording *recording)
{
    enum { FEWEST_SAMPLES = 8192, BATCH_SIZE = 128 };
    const Store *store = &recording->store;
    if (store->sample_count < FEWEST_SAMPLES)
        return NULL;
    /* One sample in each batch votes. Votes for different files cancel, so a majority survives. */
    Part part = store->parts.items[store->parts.size / 2];
    const Image *leader = NULL;
    size_t lead = 0;
    for (Sample samples[BATCH_SIZE]; store_read(store, &part, samples, BATCH_SIZE);) {
        Place place = spaces_find(&tally->spaces, samples->pid, samples->ip, samples->when,
                                  samples->estimated);
        const Image *image = &tally->history.images.list.items[place.image];
        if (image->kind != IMAGE_FILE)
            continue;
        leader = lead ? leader : image;
        lead = image == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

void tally_trim(Tally *tally)
{
    free(tally->history.changes.items);
    tally->history.changes = (__typeof__(tally->history.changes)){0};
    free(tally->counters.items);
    tally->counters = (Counters){0};
    stacks_destroy(&tally->stacks);
    tally->stacks = stacks_create();
}

void tally_destroy(Tally *tally)
{
    tally_trim(tally);
    spaces_destroy(&tally->spaces);
    history_destroy(&tally->history);
    free(tally->threads.items);
    arena_destroy(&tally->arena);
}
