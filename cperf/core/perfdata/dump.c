#include "perfdata/dump.h"

#include <inttypes.h>

typedef struct {
    const Recording *recording;
    FILE *out;
    bool header_shown;
    size_t events_shown;
} Dump;

static const char *const TYPE_NAMES[] = {
    [RECORD_MMAP] = "MMAP",
    [RECORD_LOST] = "LOST",
    [RECORD_COMM] = "COMM",
    [RECORD_EXIT] = "EXIT",
    [RECORD_FORK] = "FORK",
    [RECORD_SAMPLE] = "SAMPLE",
    [RECORD_MMAP2] = "MMAP2",
    [RECORD_LOST_SAMPLES] = "LOST_SAMPLES",
    [RECORD_KSYMBOL] = "KSYMBOL",
    [RECORD_DEFERRED_CHAIN] = "CALLCHAIN_DEFERRED",
    [RECORD_ATTR] = "ATTR",
    [RECORD_EVENT_TYPE] = "EVENT_TYPE",
    [RECORD_TRACING_DATA] = "TRACING_DATA",
    [RECORD_BUILD_ID] = "BUILD_ID",
    [RECORD_FINISHED_ROUND] = "FINISHED_ROUND",
    [RECORD_AUXTRACE] = "AUXTRACE",
    [RECORD_EVENT_UPDATE] = "EVENT_UPDATE",
    [RECORD_FEATURE] = "FEATURE",
    [RECORD_COMPRESSED] = "COMPRESSED",
    [RECORD_COMPRESSED2] = "COMPRESSED2",
};

/* Text from a recording is escaped, so that it can neither add a line nor steer a terminal. */
static void print_text(FILE *out, const char *label, const char *text)
{
    if (!text)
        return;
    fprintf(out, " %s=\"", label);
    for (const uint8_t *at = (const uint8_t *)text; *at; at++)
        fprintf(out, *at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\x%02x" : "%c", *at);
    fputc('"', out);
}

/* Prints what has become known since the last call: in a pipe, attrs arrive as records. */
static void print_descriptions(Dump *dump)
{
    const Header *header = &dump->recording->header;
    if (!dump->header_shown)
        fprintf(dump->out,
                "header format=%s endian=%s data_offset=%" PRIu64 " data_size=%" PRIu64 "\n",
                header->is_pipe        ? "pipe"
                : header->is_directory ? "directory"
                                       : "file",
                header->big_endian ? "big" : "little", header->data_offset, header->data_size);
    dump->header_shown = true;
    for (; dump->events_shown < dump->recording->events.list.size; dump->events_shown++) {
        const Event *event = &dump->recording->events.list.items[dump->events_shown];
        fprintf(dump->out,
                "attr %zu type=%" PRIu32 " config=0x%" PRIx64 " period=%" PRIu64
                " sample_type=0x%" PRIx64 " read_format=0x%" PRIx64 " flags=0x%" PRIx64 "\n",
                dump->events_shown, event->type, event->config, event->fixed_period,
                event->sample_type, event->read_format, event->flags);
    }
}

static void print_chain(FILE *out, Cursor chain)
{
    for (const char *before = " chain="; chain.left; before = ",")
        fprintf(out, "%s0x%" PRIx64, before, cursor_u64(&chain));
}

static void print_sample(FILE *out, const Events *events, const RawRecord *raw)
{
    const Event *event = sample_event(events, raw->bytes);
    SampleTail tail;
    if (!event || !sample_tail(event, raw->bytes, &tail))
        return;
    Sample sample;
    sample_decode(event, events_index(events, event), raw->bytes, &sample);
    fprintf(out,
            " time=%" PRIu64 " pid=%d tid=%d event=%" PRIu32 " ip=0x%" PRIx64 " period=%" PRIu64,
            sample.time, (int)sample.pid, (int)sample.tid, sample.event, sample.ip, sample.period);
    for (const char *before = " counters="; tail.counters.left; before = ",") {
        Cursor counter = cursor_take(&tail.counters, tail.counter_size);
        fprintf(out, "%s%" PRIu64, before, cursor_u64(&counter));
    }
    print_chain(out, tail.chain);
}

static void print_record(FILE *out, const Record *record)
{
    if (record->event)
        fprintf(out, " time=%" PRIu64 " pid=%d tid=%d", record->time, (int)record->pid,
                (int)record->tid);
    if (record->type == RECORD_FORK || record->type == RECORD_EXIT)
        fprintf(out, " ppid=%d ptid=%d", (int)record->parent_pid, (int)record->parent_tid);
    if (record->name && record->type != RECORD_COMM)
        fprintf(out, " start=0x%" PRIx64 " length=0x%" PRIx64 " offset=0x%" PRIx64, record->start,
                record->length, record->file_offset);
    if (record->inode)
        fprintf(out, " device=%" PRIu32 ":%" PRIu32 " inode=%" PRIu64 " generation=%" PRIu64,
                (uint32_t)(record->device >> 32), (uint32_t)record->device, record->inode,
                record->generation);
    if (record->build_id.size)
        fprintf(out, " build_id=%s", build_id_hex(&record->build_id).text);
    if (record->lost)
        fprintf(out, " lost=%" PRIu64, record->lost);
    if (record->cookie)
        fprintf(out, " cookie=0x%" PRIx64, record->cookie);
    print_chain(out, record->chain);
    print_text(out, "name", record->name);
}

static bool print_raw_record(Task *task, void *context, const RawRecord *raw, uint64_t offset)
{
    Dump *dump = context;
    const Events *events = &dump->recording->events;
    print_descriptions(dump);
    const char *name = raw->type < COUNT_OF(TYPE_NAMES) ? TYPE_NAMES[raw->type] : NULL;
    fprintf(dump->out, "%" PRIu64 " %s type=%" PRIu32 " misc=0x%x size=%" PRIu64, offset,
            name ? name : "OTHER", raw->type, raw->misc, raw->bytes.left + raw->payload);
    Record record;
    if (raw->type == RECORD_SAMPLE)
        print_sample(dump->out, events, raw);
    else if (record_decode(events, raw, &record))
        print_record(dump->out, &record);
    return fputc('\n', dump->out) != EOF || fail_system(task, "cannot write the dump", NULL);
}

bool dump_recording(Task *task, Recording *recording, const cperf_source *source, FILE *out)
{
    Dump dump = {recording, .out = out};
    TRY(recording_scan(task, recording, source,
                       (Visitor){.raw = print_raw_record, .context = &dump}));
    print_descriptions(&dump);
    const Features *features = &recording->features;
    fputs("features", out);
    print_text(out, "arch", features->arch);
    print_text(out, "release", features->os_release);
    print_text(out, "host", features->hostname);
    FOR_EACH (event, recording->events.list)
        print_text(out, "event", event->name);
    print_text(out, "damage", recording->damage);
    FOR_EACH (recorded, features->build_ids) {
        fprintf(out, "\nbuild_id %s", build_id_hex(&recorded->id).text);
        print_text(out, "path", recorded->path);
    }
    fputc('\n', out);
    return true;
}
