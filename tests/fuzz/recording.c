/* Fuzzes the record reader and the tally. Any input must give the same answer mapped and streamed,
 * and its counts must add up. */
#include "fuzz.h"

#include "perfdata/dump.h"
#include "tally/tally.h"

/* Nothing can be made in it, so a decompression bomb ends at the first spill. */
static const char NO_FOLDER[] = "/dev/null";

typedef struct {
    bool is_read;
    bool is_damaged;
    bool is_too_big;
    uint64_t samples;
    uint64_t period;
    uint64_t lost;
    size_t places;
} Outcome;

/* Pieces of an odd size end at all kinds of places in records. */
static ptrdiff_t read_piece(void *context, void *buffer, size_t size)
{
    Cursor *rest = context;
    size = MIN(size, 61 + rest->left % 997);
    Cursor piece = cursor_take(rest, MIN(size, rest->left));
    if (piece.left)
        memcpy(buffer, piece.at, piece.left);
    return (ptrdiff_t)piece.left;
}

static void check_sums(const Tally *tally, const Outcome *outcome)
{
    CHECK(outcome->samples == tally->recorded_samples);
    uint64_t in_threads = 0;
    FOR_EACH (thread, tally->threads) {
        touch(thread->comm);
        FOR_EACH (count, thread->counts)
            in_threads += count->samples;
    }
    uint64_t in_stacks = 0;
    for (size_t position = 0; position < tally->stacks.counters.capacity; position++) {
        const Counter *counter = table_at(&tally->stacks.counters, position);
        in_stacks += counter ? counter->samples : 0;
    }
    CHECK(in_threads == outcome->samples && in_stacks == outcome->samples);
}

static Outcome count(Task *task, const cperf_source *source)
{
    CLEANUP(recording_destroy) Recording recording;
    CLEANUP(tally_destroy) Tally tally = {0};
    recording_init(&recording, NO_FOLDER, true, true);
    if (!tally_scan(task, &tally, &recording, source) ||
        !tally_count(task, &tally, &recording, source->name,
                     &(TallyOptions){.threads = true, .stacks = true}))
        return (Outcome){.is_too_big = task->error->kind != CPERF_ERROR_FORMAT};
    Outcome outcome = {true, recording.damage, .lost = recording.lost,
                       .places = tally.counters.size};
    FOR_EACH (total, tally.totals) {
        touch(recording.events.list.items[total->event].name);
        outcome.samples += total->samples;
        outcome.period += total->period;
    }
    FOR_EACH (image, tally.history.images.list)
        touch(image->path);
    check_sums(&tally, &outcome);
    return outcome;
}

static ssize_t take_little(void *cookie, const char *bytes, size_t size)
{
    (void)bytes;
    size_t *taken = cookie;
    *taken += size;
    return *taken < 1 << 14 ? (ssize_t)size : 0;
}

static void dump(Task *task, const cperf_source *source)
{
    size_t taken = 0;
    FILE *out = fopencookie(&taken, "w", (cookie_io_functions_t){.write = take_little});
    CHECK(out);
    CLEANUP(recording_destroy) Recording recording;
    recording_init(&recording, NO_FOLDER, false, false);
    dump_recording(task, &recording, source, out);
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static cperf_error error;
    Control control;
    Task task = task_begin(&control, NULL, &error);
    AUTO_CLOSE int fd = -1;
    CHECK(memory_file(&task, &fd, data, size));
    const cperf_source file = {"input", .fd = fd};
    Cursor rest = {.at = data, .left = size};
    Outcome mapped = count(&task, &file);
    task = task_begin(&control, NULL, &error);
    Outcome streamed = count(&task, &(cperf_source){"input", .read = read_piece, .context = &rest});
    if (mapped.is_too_big || streamed.is_too_big)
        return 0;
    CHECK(mapped.is_read == streamed.is_read && mapped.is_damaged == streamed.is_damaged);
    CHECK(mapped.samples == streamed.samples && mapped.period == streamed.period);
    CHECK(mapped.lost == streamed.lost && mapped.places == streamed.places);
    dump(&task, &file);
    return 0;
}
