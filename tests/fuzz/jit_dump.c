/* Fuzzes the reader of jitdumps. */
#include "fuzz.h"

#include "maps/jit_dump.h"

static void check_load(const JitDump *dump, const JitLoad *load, size_t file_size)
{
    CHECK(load->name_at < load->code_at && load->code_at + load->size <= file_size);
    JitHit hit = jit_dump_find(dump, load->start, load->time);
    CHECK(hit.first <= load->start && load->start <= hit.last);
    CHECK(hit.from <= load->time && load->time <= hit.until);
    CHECK(hit.load || (!dump->is_timed && load->address >= FIRST_INVENTED_ADDRESS));
    CHECK(!hit.load || load->start - hit.load->start < hit.load->size);
    FOR_EACH (other, dump->loads)
        CHECK(other == load || other->address - load->address >= load->size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static cperf_error error;
    Control control;
    Task task = task_begin(&control, NULL, &error);
    CLEANUP(arena_destroy) Arena arena = {0};
    JitDump dump;
    if (!jit_dump_parse(&task, (Cursor){.at = data, .left = size}, true, &arena, &dump)) {
        CHECK(error.kind == CPERF_ERROR_FORMAT);
        return 0;
    }
    FOR_EACH (load, dump.loads)
        check_load(&dump, load, size);
    size_t copied = 0;
    FOR_EACH (frames, dump.frames)
        copied += frames->bytes.left;
    CHECK(copied <= size);
    return 0;
}
