#include "perfdata/off_cpu.h"

#include "base/text.h"

/* In newer perf, a sample's own fields are blank, or are those of the thread that gave way to the
 * sleeper. The real ones are in its raw data. False if that has another shape. */
static bool read_raw_data(Sample *sample, SampleTail *tail)
{
    Cursor rest = tail->rest;
    Cursor raw = cursor_take(&rest, cursor_u32(&rest));
    uint32_t pid = cursor_u32(&raw);
    uint32_t tid = cursor_u32(&raw);
    uint64_t period = cursor_u64(&raw);
    uint64_t chain_size = cursor_u64(&raw);
    Cursor chain = cursor_take(&raw, MIN(chain_size, UINT32_MAX) * 8);
    Cursor entries = chain;
    if (raw.overrun || cursor_u64(&entries) != (uint64_t)CHAIN_USER)
        return false;
    sample->pid = pid;
    sample->tid = tid;
    sample->period = period;
    sample->ip = cursor_u64(&entries); /* 0 if the stack couldn't be read */
    sample->mode = MODE_USER;
    tail->chain = chain;
    return true;
}

bool off_cpu_decode(Task *task, const Event *event, Sample *sample, SampleTail *tail,
                    uint64_t offset)
{
    /* The shape decides, and not the event's name, which an unfinished recording lacks. */
    if (event->sample_type & SAMPLE_RAW && !read_raw_data(sample, tail) && event->name &&
        equal(event->name, "offcpu-time"))
        return fail_at(task, offset, "an off-CPU sample lacks its thread, period or stack");
    if (sample->time >= OFF_CPU_SUM_TIME) {
        sample->estimated = true;
        sample->when = UINT64_MAX;
    }
    return true;
}
