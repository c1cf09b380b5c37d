/* Counting why stacks are truncated, and telling the user. */
#include "unwind/unwinder.h"

enum { LARGEST_DUMP = 65528 };

/* Some stacks are lost in any recording, as while the kernel starts or ends a process. */
static const double SHARE_TO_WARN = 0.02;
static const double SHARE_TO_WARN_OF_OTHERS = 0.2;
/* In a short recording, a stray sample or two are a large share, and show no fault. */
static const uint64_t FEWEST_TO_WARN = 5;

bool note_truncation(Task *task, WorkerUnwinder *own, Cause cause, uint32_t image)
{
    NumberEntry *entry = table_insert(task, &own->truncations, key_of(image, cause));
    TRY(entry);
    entry->number++;
    own->is_truncated = true;
    return true;
}

static const char *explain_short_dump(const Events *events)
{
    FOR_EACH (event, events->list)
        if (event->dump_size >= LARGEST_DUMP)
            return "they are deeper than the largest dump that perf can take; build with "
                   "-fno-omit-frame-pointer, and record with --call-graph fp";
    return "they are deeper than the recorded dumps; record with --call-graph dwarf,65528, as "
           "`cperf record --stacks=dwarf` does";
}

static const char *explain(const Unwinder *unwinder, Cause cause)
{
    switch (cause) {
    case CAUSE_SHORT_DUMP:
        return explain_short_dump(unwinder->store->events);
    case CAUSE_LONG_CHAIN:
        return "they have as many frames as the kernel records; raise the sysctl "
               "kernel.perf_event_max_stack";
    case CAUSE_LOST_CALLS:
        return "the processor keeps only the last 16 or 32 calls, and none from before the "
               "recording; record with --call-graph dwarf or fp";
    case CAUSE_NO_FILE:
        return "the file that ran wasn't found; put it under a binary cache root";
    case CAUSE_NO_RULES:
        return "the code has neither unwind tables nor frame pointers; build it with "
               "-fasynchronous-unwind-tables, or have a JIT compiler keep frame pointers";
    case CAUSE_UNSUPPORTED:
        return "cperf unwinds only x86, AArch64 and 64-bit RISC-V; build "
               "with -fno-omit-frame-pointer, and record with --call-graph fp";
    default:
        return "they go on in memory that the kernel didn't copy, or the unwind tables are wrong; "
               "build with "
               "-fno-omit-frame-pointer, and record with --call-graph fp";
    }
}

static const char *name_of(const Image *image)
{
    return image->kind == IMAGE_JIT ? "JIT code" : image->path;
}

bool unwinder_warn(Task *task, Unwinder *unwinder)
{
    CLEANUP(table_destroy) Table merged = TABLE_OF(NumberEntry);
    uint64_t samples = 0;
    uint64_t truncated[CAUSE_COUNT] = {0};
    NumberEntry most[CAUSE_COUNT] = {0}; /* the image that is most often to blame */
    for (WorkerUnwinder *own = unwinder->workers; own < unwinder->workers + MAX_WORKERS; own++) {
        samples += own->samples;
        FOR_EACH_ENTRY (NumberEntry, entry, &own->truncations) {
            NumberEntry *sum = table_insert(task, &merged, entry->key);
            TRY(sum);
            uint64_t cause = key_tag(entry->key);
            truncated[cause] += entry->number;
            sum->number += entry->number;
            if (sum->number > most[cause].number)
                most[cause] = *sum;
        }
    }
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
        double share = (double)truncated[cause] / MAX((double)samples, 1);
        uint64_t image = most[cause].key.value;
        bool is_minor = cause == CAUSE_OTHER || truncated[cause] < FEWEST_TO_WARN;
        if (share > (is_minor ? SHARE_TO_WARN_OF_OTHERS : SHARE_TO_WARN))
            task_warn(task, "%.0f%% of the stacks are truncated%s%s: %s", 100 * share,
                      image ? ", most often in " : "",
                      image ? name_of(&unwinder->images->list.items[image]) : "",
                      explain(unwinder, cause));
    }
    return true;
}
