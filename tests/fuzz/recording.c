/* Fuzzes the record reader and the tally. Any input must give the same answer mapped and streamed,
 * and with the prescan and without, and its counts must add up. */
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
    Throttling throttling;
    uint64_t first_time;
    uint64_t hash; /* of all counts by place and by thread, in any order */
} Outcome;

static uint64_t hash_of(uint64_t key, uint64_t tag, uint64_t samples, uint64_t period)
{
    const uint64_t words[] = {key, tag, samples, period};
    return hash_bytes(words, sizeof words);
}

static uint64_t hash_of_counts(const Tally *tally)
{
    uint64_t hash = 0;
    FOR_EACH (counter, tally->counters)
        if (counter->samples) /* A place that is only in stacks has none. */
            hash += hash_of(counter->key.value, key_tag(counter->key), counter->samples,
                            counter->period);
    const WorkerBranches *counted = tally->branches.workers;
    FOR_EACH (branch, counted->branches)
        hash +=
            hash_of(branch->from.offset + branch->from.image, branch->to.offset + branch->to.image,
                    branch->count, branch->cycles + branch->mispredicted);
    FOR_EACH (run, counted->runs)
        hash += hash_of(counted->branches.items[run->earlier].to.offset, run->counts.older,
                        run->counts.count, run->counts.gaps);
    FOR_EACH (thread, tally->threads) {
        uint64_t name = thread->comm ? hash_bytes(thread->comm, strlen(thread->comm)) : 0;
        uint64_t ids = (uint64_t)thread->pid << 32 | (uint32_t)thread->tid;
        FOR_EACH (count, thread->counts)
            hash += hash_of(ids, name + count->event, count->samples, count->period);
    }
    return hash;
}

static void check_same(Outcome a, Outcome b)
{
    if (a.is_too_big || b.is_too_big)
        return;
    CHECK(a.is_read == b.is_read && a.is_damaged == b.is_damaged);
    CHECK(a.samples == b.samples && a.period == b.period && a.hash == b.hash);
    CHECK(a.lost == b.lost && a.first_time == b.first_time);
    CHECK(a.throttling.count == b.throttling.count &&
          a.throttling.nanoseconds == b.throttling.nanoseconds);
}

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

static void check_sums(const Tally *tally, const Outcome *outcome, bool has_stacks)
{
    CHECK(outcome->samples == tally->summary.samples);
    uint64_t in_threads = 0;
    FOR_EACH (thread, tally->threads) {
        touch(thread->comm);
        FOR_EACH (count, thread->counts)
            in_threads += count->samples;
    }
    uint64_t in_stacks = 0;
    for (size_t worker = 0; worker < MAX_WORKERS; worker++) {
        const Table *counters = &tally->stacks.workers[worker].counters;
        FOR_EACH_ENTRY (Counter, counter, counters)
            in_stacks += counter ? counter->samples : 0;
    }
    CHECK(in_threads == outcome->samples && in_stacks == (has_stacks ? outcome->samples : 0));
}

typedef struct {
    uint64_t time;
    uint64_t period;
} RowSums;

static void take_rows(void *context, const cperf_row *rows, size_t count)
{
    RowSums *sums = context;
    for (const cperf_row *row = rows; row < rows + count; row++) {
        CHECK(row->time >= sums->time);
        *sums = (RowSums){row->time, sums->period + row->period};
    }
}

/* They come in order of time, and add up to the totals. */
static void check_rows(Task *task, const Tally *tally, const Outcome *outcome)
{
    cperf_tables tables = {.totals = tally->totals};
    AUTO_FREE uint32_t *locations = allocate(task, tally->counters.size, sizeof *locations);
    RowSums sums = {0};
    CHECK(locations && rows_prepare(task, tally->rows, &tally->counters, locations, &tables));
    free((void *)tables.comms.items);
    CHECK(rows_read(task, tally->rows, outcome->samples, &(cperf_row_sink){take_rows, &sums}));
    CHECK(!rows_are_left(tally->rows) && sums.period == outcome->period);
}

/* With a `piece_size` other than 0, it prescans in pieces that small. Else it reads rows too. */
static Outcome count(const cperf_source *source, size_t piece_size, bool stacks)
{
    static cperf_error error;
    Control control;
    Task task = task_begin(&control, NULL, &error);
    CLEANUP(recording_destroy) Recording recording;
    CLEANUP(history_destroy) History history = {0};
    CLEANUP(arena_destroy) Arena arena = {0};
    CLEANUP(rows_destroy) Rows rows = {0};
    CLEANUP(tally_destroy) Tally tally = {.rows = piece_size ? NULL : &rows};
    recording_init(&recording, NO_FOLDER, stacks, true);
    recording.store.keep_details = tally.rows;
    recording.store.wants_branches = true;
    if (piece_size)
        recording.store.min_piece_size = piece_size;
    if (!tally_scan(&task, &history, &recording, source) ||
        !tally_count(&task, &history, &recording, source->name, &(cperf_options){.stacks = stacks},
                     NULL, &arena, &tally))
        return (Outcome){.is_too_big = error.kind != CPERF_ERROR_FORMAT};
    Outcome outcome = {true,
                       recording.damage,
                       .lost = recording.lost,
                       .throttling = recording.events.sideband.throttling,
                       .first_time = recording.first_time,
                       .hash = hash_of_counts(&tally)};
    FOR_EACH (total, tally.totals) {
        touch(recording.events.list.items[total->event].name);
        outcome.samples += total->samples;
        outcome.period += total->period;
    }
    FOR_EACH (image, history.images.list)
        touch(image->path);
    check_sums(&tally, &outcome, stacks);
    if (tally.rows)
        check_rows(&task, &tally, &outcome);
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
    Outcome mapped = count(&file, 0, true);
    check_same(mapped,
               count(&(cperf_source){"input", .read = read_piece, .context = &rest}, 0, true));
    /* The last byte chooses a size from 256 bytes to 8 KB, and whether to count stacks. */
    unsigned last = size ? data[size - 1] : 0;
    check_same(mapped, count(&file, (size_t)256 << last % 6, last >= 192));
    dump(&task, &file);
    return 0;
}
