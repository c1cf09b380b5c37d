/* Reads a recording over and over, with each of the core's allocations failing in turn.
 *
 * The linker's --wrap sends them here. Each run must say that memory ran out, or else give the
 * whole result, and must leave nothing behind. It prints how many runs ran out. */
#include "fuzz.h"

#include "base/table.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

static atomic_long countdown;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_reallocarray(void *items, size_t count, size_t size);

void *__wrap_malloc(size_t size)
{
    return --countdown == 0 ? NULL : __real_malloc(size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return --countdown == 0 ? NULL : __real_aligned_alloc(alignment, size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return --countdown == 0 ? NULL : __real_calloc(count, size);
}

void *__wrap_reallocarray(void *items, size_t count, size_t size)
{
    return --countdown == 0 ? NULL : __real_reallocarray(items, count, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void mix(uint64_t *digest, const char *text, cperf_counts counts)
{
    *digest = *digest * 31 + (text ? hash_bytes(text, strlen(text)) : 0);
    FOR_EACH (count, counts)
        *digest = *digest * 31 + count->samples + count->period;
}

static uint64_t digest_of(const cperf_tables *tables)
{
    uint64_t digest = tables->is_partial + tables->stack_frames.size;
    FOR_EACH (function, tables->functions) {
        mix(&digest, function->name, function->counts);
        mix(&digest, function->unit, (cperf_counts){0});
        for (size_t i = 0; i < function->instruction_count; i++)
            mix(&digest, function->instructions[i].text, (cperf_counts){0});
    }
    FOR_EACH (thread, tables->threads)
        mix(&digest, thread->comm, thread->counts);
    mix(&digest, NULL, (cperf_counts){tables->location_counts.items, tables->location_counts.size});
    mix(&digest, NULL, (cperf_counts){tables->stack_counts.items, tables->stack_counts.size});
    return digest;
}

static void mix_rows(void *digest, const cperf_row *rows, size_t count)
{
    for (const cperf_row *row = rows; row < rows + count; row++)
        *(uint64_t *)digest = *(uint64_t *)digest * 31 + row->time + row->location + row->stack;
}

static bool complete(cperf_profile *profile, uint64_t *digest, cperf_error *error)
{
    const cperf_tables *tables = cperf_tables_of(profile);
    FOR_EACH (total, tables->totals)
        TRY(cperf_read_rows(profile, total->samples, &(cperf_row_sink){mix_rows, digest}, NULL,
                            error));
    TRY(cperf_find_units(profile, NULL, error));
    for (uint32_t i = 0; i < tables->functions.size; i++) {
        const cperf_function *function = &tables->functions.items[i];
        cperf_inline_chain chain;
        TRY(cperf_list(profile, &i, 1, NULL, error));
        TRY(cperf_find_lines(profile, function->binary, &function->address, 1, &chain, NULL,
                             error));
        *digest += chain.size;
    }
    return true;
}

static bool read_all(const char *path, bool hot_only, uint64_t *digest, cperf_error *error)
{
    cperf_options options = {hot_only ? CPERF_HOT_CODE : (cperf_scope){0}, .stacks = true,
                             .rows = true, .partial = true};
    cperf_profile *profile = cperf_create(&options, error);
    *digest = 0;
    bool done = profile && cperf_read(profile, &(cperf_source){path, .path = path}, NULL, error) &&
                (hot_only || complete(profile, digest, error));
    if (done)
        *digest += digest_of(cperf_tables_of(profile));
    cperf_destroy(profile);
    return done;
}

static int open_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

/* The arguments are a recording, and "hot" or "all". */
int main(int argc, char **argv)
{
    CHECK(argc == 3);
    bool hot_only = equal(argv[2], "hot");
    cperf_error error;
    uint64_t expected;
    int descriptors = open_descriptors();
    CHECK(read_all(argv[1], hot_only, &expected, &error));
    long failures = 0;
    for (long turn = 1; countdown <= 0; turn++) {
        countdown = turn;
        uint64_t digest;
        bool done = read_all(argv[1], hot_only, &digest, &error);
        fprintf(stderr, "%ld: %s\n", turn, done ? "done" : error.message);
        CHECK(done ? digest == expected : error.kind == CPERF_ERROR_MEMORY);
        CHECK(open_descriptors() == descriptors);
        CHECK(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
        failures += !done;
    }
    printf("%ld\n", failures);
    return 0;
}
