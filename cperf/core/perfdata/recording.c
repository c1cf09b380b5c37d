#include "perfdata/recording.h"

#include "base/creation_time.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

/* Smaller files keep their pages between the passes. */
enum { RELEASE_ABOVE = 32 << 20 };

typedef struct {
    Recording *recording;
    Collector collector;
    const char *name; /* of the file being read */
    uint64_t size;    /* of all files so far */
    bool in_records;  /* whether the header is behind, so that what is whole could be used */
} Reader;

void recording_init(Recording *recording, const char *temp_folder, bool keep_chains,
                    bool accepts_damage)
{
    *recording = (Recording){
        .events = events_create(),
        .store = store_create(&recording->events, &recording->features, temp_folder, keep_chains),
        .accepts_damage = accepts_damage,
        .copy = spool_create(temp_folder),
    };
}

void recording_close(Recording *recording)
{
    store_destroy(&recording->store);
    recording->store = store_create(&recording->events, &recording->features, NULL, false);
    while (recording->files.size)
        mapping_destroy(&recording->files.items[--recording->files.size]);
    spool_destroy(&recording->copy);
}

void recording_destroy(Recording *recording)
{
    recording_close(recording);
    free(recording->files.items);
    events_destroy(&recording->events);
    features_destroy(&recording->features);
    arena_destroy(&recording->strings);
}

/* Takes the result of reading one file. Damage is accepted, or told with its place and cure. */
static bool handle_damage(Task *task, Reader *reader, bool sound)
{
    const cperf_error *error = task->error;
    Recording *recording = reader->recording;
    if (sound || error->kind != CPERF_ERROR_FORMAT)
        return sound;
    if (!reader->in_records)
        return fail_at(task, error->offset, "%s: %s", reader->name, error->message);
    const char *damage =
        arena_format(task, &recording->strings, "%s: damaged at offset %" PRIu64 ": %s",
                     reader->name, error->offset, error->message);
    TRY(damage);
    if (!recording->accepts_damage)
        return fail_at(task, error->offset,
                       "%s; copy or record it again, or read what is whole "
                       "with partial=True (--partial)",
                       damage);
    if (!recording->damage)
        recording->damage = damage;
    return true;
}

static void begin_records(Reader *reader)
{
    Recording *recording = reader->recording;
    recording->store.big_endian = recording->header.big_endian;
    recording->store.is_pipe = recording->header.is_pipe;
    reader->in_records = true;
}

/* Scans `size` bytes from `offset` on, or as many as the file has. */
static bool scan_mapped(Task *task, Reader *reader, Cursor file, uint64_t offset, uint64_t size,
                        bool may_release)
{
    CLEANUP(scan_destroy) Scan scan = {&reader->collector, offset, .mapped = true};
    scan.release = may_release && reader->size > RELEASE_ABOVE;
    file.big_endian = reader->recording->header.big_endian;
    Cursor rest = cursor_from(file, offset);
    rest.left = (size_t)MIN(rest.left, size);
    TRY(scan_mapping(task, &scan, &rest));
    if (size != UINT64_MAX && cursor_range(file, offset, size).overrun)
        return fail_at(task, MIN(scan.offset, file.left),
                       "the data is cut short: the header "
                       "promises %" PRIu64 " bytes from offset %" PRIu64
                       ", and the file has %zu in all",
                       size, offset, file.left);
    return scan_end(task, &scan, rest.left);
}

static bool scan_file(Task *task, Reader *reader, Cursor file, bool may_release)
{
    Recording *recording = reader->recording;
    Header *header = &recording->header;
    TRY(header_identify(task, header, file));
    if (!header->is_pipe)
        TRY(header_read(task, header, file, &recording->events, &recording->features));
    begin_records(reader);
    if (header->is_pipe)
        return scan_mapped(task, reader, file, PIPE_HEADER_SIZE, UINT64_MAX, may_release);
    if (!header->unfinished)
        return scan_mapped(task, reader, file, header->data_offset, header->data_size, may_release);
    /* Only a partial read uses the records. They end in the middle of one, which is no more damage.
     */
    if (recording->accepts_damage &&
        !scan_mapped(task, reader, file, header->data_offset, UINT64_MAX, may_release))
        TRY(task->error->kind == CPERF_ERROR_FORMAT);
    return fail_at(task, header->data_offset,
                   "the recording is unfinished (its header gives the "
                   "data a size of 0): perf was killed, or is still running");
}

static bool map_file(Task *task, Reader *reader, int fd, const struct stat *status, Cursor *file)
{
    Recording *recording = reader->recording;
    TRY(vec_push(task, &recording->files, (Mapping){0}));
    Mapping *mapping = &recording->files.items[recording->files.size - 1];
    TRY(mapping_create(task, mapping, fd, (uint64_t)status->st_size, reader->name));
    if (recording->files.size == 1) {
        recording->written = status->st_mtim;
        recording->created = creation_time(fd);
    }
    task->control->total = reader->size += mapping->size;
    *file = (Cursor){.at = mapping->bytes, .left = mapping->size};
    return true;
}

/* Appends one read's worth to the buffer, and nothing at the end of the stream. */
static bool read_stream(Task *task, const cperf_source *source, Buffer *buffer, bool *ended)
{
    char *room = buffer->items + buffer->size;
    size_t size = buffer->capacity - buffer->size;
    ptrdiff_t got = source->read ? source->read(source->context, room, size) : -1;
    if (source->read && got < 0)
        return fail_stopped(task);
    while (got < 0) {
        TRY(task_poll(task));
        if (poll(&(struct pollfd){source->fd, POLLIN, 0}, 1, POLL_MILLISECONDS) <= 0)
            continue;
        got = read(source->fd, room, size);
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return fail_system(task, NULL, source->name);
    }
    buffer->size += (size_t)got;
    *ended = got == 0;
    return true;
}

static bool scan_stream(Task *task, Reader *reader, const cperf_source *source)
{
    Recording *recording = reader->recording;
    AUTO_FREE Buffer buffer = {0};
    TRY(vec_reserve(task, &buffer, WINDOW_SIZE));
    bool ended = false;
    while (!ended && buffer.size < SNIFF_SIZE)
        TRY(read_stream(task, source, &buffer, &ended));
    Cursor window = {.at = (uint8_t *)buffer.items, .left = buffer.size};
    TRY(header_identify(task, &recording->header, window));

    if (!recording->header.is_pipe) {
        while (buffer.size) {
            TRY(task_poll(task) && spool_append(task, &recording->copy, buffer.items, buffer.size));
            buffer.size = 0;
            if (!ended)
                TRY(read_stream(task, source, &buffer, &ended));
        }
        TRY(spool_finish(task, &recording->copy, &window));
        task->control->total = reader->size = window.left;
        return scan_file(task, reader, window, recording->copy.mapping.size > 0);
    }
    begin_records(reader);
    CLEANUP(scan_destroy) Scan scan = {&reader->collector, .to_skip = PIPE_HEADER_SIZE};
    for (;;) {
        window =
            (Cursor){(uint8_t *)buffer.items, buffer.size, recording->header.big_endian, false};
        TRY(scan_window(task, &scan, &window));
        if (ended)
            return scan_end(task, &scan, window.left);
        memmove(buffer.items, window.at, buffer.size = window.left);
        TRY(read_stream(task, source, &buffer, &ended));
    }
}

/* Maps a file of a directory, which becomes the one that messages name. */
static bool map_member(Task *task, Reader *reader, const char *member, Cursor *file)
{
    Recording *recording = reader->recording;
    TRY(reader->name = arena_format(task, &recording->strings, "%s/%s", recording->folder, member));
    struct stat status;
    AUTO_CLOSE int fd = open_regular(reader->name, &status);
    if (fd >= 0)
        return map_file(task, reader, fd, &status, file);
    if (errno != ENOENT)
        return fail_system(task, NULL, reader->name);
    return fail_at(
        task, 0, "%s",
        reader->in_records
            ? "this part of the recording is missing"
            : "missing, so its folder is not a recording; give the file that perf record wrote");
}

/* They are data.0, data.1 and so on, one for each ring buffer. This is the highest number that is
 * there or should be, plus one. */
static bool count_members(Task *task, const char *folder, uint64_t last_buffer, size_t *count)
{
    enum { MAX_MEMBERS = 65536 };
    DIR *listing = opendir(folder);
    if (!listing)
        return fail_system(task, NULL, folder);
    *count = last_buffer < MAX_MEMBERS ? (size_t)last_buffer + 1 : 1;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char *end = NULL;
        const char *digits = starts_with(entry->d_name, "data.") ? entry->d_name + 5 : "";
        size_t number = strtoul(digits, &end, 10);
        if (end > digits && !*end && number < MAX_MEMBERS)
            *count = MAX(*count, number + 1);
    }
    closedir(listing);
    return true;
}

static bool scan_members(Task *task, Reader *reader, const cperf_source *source)
{
    Recording *recording = reader->recording;
    if (!source->path)
        return fail_at(task, 0,
                       "%s: this is only the header of a recording that is a directory; "
                       "give the directory's path",
                       source->name);
    if (!recording->folder) {
        int length = (int)(base_name(source->path) - source->path);
        TRY(recording->folder =
                arena_format(task, &recording->strings, "%.*s.", length, source->path));
    }
    size_t count;
    TRY(count_members(task, recording->folder, reader->collector.last_buffer, &count));
    for (size_t number = 0; number < count; number++) {
        char member[32];
        snprintf(member, sizeof member, "data.%zu", number);
        Cursor file;
        TRY(handle_damage(task, reader,
                          map_member(task, reader, member, &file) &&
                              scan_mapped(task, reader, file, 0, UINT64_MAX, true)));
    }
    return true;
}

static bool scan_first_file(Task *task, Reader *reader, cperf_source source)
{
    if (source.read)
        return scan_stream(task, reader, &source);
    /* Without O_NONBLOCK, opening a FIFO would wait where Ctrl-C is not seen. */
    AUTO_CLOSE int opened =
        source.path ? open(source.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (source.path)
        source.fd = opened;
    struct stat status;
    if (source.fd < 0 || fstat(source.fd, &status) != 0)
        return fail_system(task, NULL, source.name);
    Cursor file;
    if (S_ISDIR(status.st_mode) && source.path) {
        Recording *recording = reader->recording;
        TRY(recording->folder = arena_string(task, &recording->strings, source.path));
        TRY(map_member(task, reader, "data", &file));
    } else if (S_ISREG(status.st_mode) && lseek(source.fd, 0, SEEK_CUR) == 0) {
        TRY(map_file(task, reader, source.fd, &status, &file));
    } else {
        return scan_stream(task, reader, &source);
    }
    return scan_file(task, reader, file, true);
}

bool recording_scan(Task *task, Recording *recording, const cperf_source *source, Visitor visitor)
{
    Reader reader = {
        recording,
        {&recording->events, &recording->features, &recording->store, .visitor = visitor},
        .name = source->name,
    };
    task_begin_stage(task, "reading", 0);
    TRY(handle_damage(task, &reader, scan_first_file(task, &reader, *source)));
    if (recording->header.is_directory)
        TRY(scan_members(task, &reader, source));
    if (recording->events.list.size == 0)
        return fail_at(task, PIPE_HEADER_SIZE,
                       "%s: the recording ends before it describes an "
                       "event; check that perf record ran and succeeded",
                       source->name);
    const Collector *totals = &reader.collector;
    recording->first_time = recording->store.first_time;
    recording->last_time = totals->clock;
    if (totals->unflushed)
        task_warn(task,
                  "%s: perf stopped before it had written all that it compressed, so up to 128 KiB "
                  "of each file's last records are missing; record without -z to keep them",
                  source->name);
    recording->lost =
        MAX(totals->lost_in_buffers, totals->lost_in_summary) + totals->lost_in_hardware;
    return events_finish_names(task, &recording->events) && store_finish(task, &recording->store) &&
           task_end_stage(task);
}
