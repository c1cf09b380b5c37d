#include "perfdata/header.h"

#include <inttypes.h>

enum { SECTION_SIZE = 16, FEATURE_BITS_AT = 72 };

static const char OLD_FORMAT[] = "a recording from before 2012 (PERFFILE), which cperf doesn't "
                                 "read; record again with a newer perf";

static const struct {
    size_t offset;
    const char *magic;
    const char *description;
} LOOK_ALIKES[] = {
    {0, "PERFFILE", OLD_FORMAT},
    {0, "ELIFFREP", OLD_FORMAT},
    {0, "\x1f\x8b", "a gzip file; unpack it with gunzip"},
    {0, "\x28\xb5\x2f\xfd", "a zstd file; unpack it with unzstd"},
    {0, "\3757zXZ", "an xz file; unpack it with unxz"},
    {0, "BZh", "a bzip2 file; unpack it with bunzip2"},
    {0, "PK\3\4", "a zip archive; unpack it with unzip"},
    {257, "ustar", "a tar archive; unpack it with tar -xf"},
    {0, "\177ELF", "an ELF binary; give the file that perf record wrote"},
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the file with git lfs pull"},
    {0, "\xff\xfeP", "a recording that was turned into UTF-16 text; copy it again as binary"},
};

static const char *describe(Cursor start)
{
    for (size_t i = 0; i < COUNT_OF(LOOK_ALIKES); i++)
        if (cursor_starts_with(cursor_from(start, LOOK_ALIKES[i].offset), LOOK_ALIKES[i].magic))
            return LOOK_ALIKES[i].description;
    for (size_t i = 0; i < MIN(start.left, SNIFF_SIZE); i++)
        if (start.at[i] < '\t')
            return "binary data of another kind; give the file that perf record wrote";
    return "text; give the file that perf record wrote, not what perf printed";
}

static bool cut_header(Task *task, size_t size)
{
    return fail_at(task, size,
                   "the header is cut short at offset %zu; copy the file again, or "
                   "record again",
                   size);
}

bool header_identify(Task *task, Header *header, Cursor start)
{
    if (start.left == 0)
        return fail_at(task, 0, "the file is empty; check that perf record ran and succeeded");
    bool little_endian = memcmp(start.at, "PERFILE2", MIN(start.left, 8)) == 0;
    start.big_endian = memcmp(start.at, "2ELIFREP", MIN(start.left, 8)) == 0;
    if (!little_endian && !start.big_endian)
        return fail_at(task, 0, "not a perf.data recording: it seems to be %s", describe(start));
    if (start.left < PIPE_HEADER_SIZE)
        return cut_header(task, start.left);
    cursor_u64(&start);
    *header = (Header){start.big_endian, .is_pipe = cursor_u64(&start) == PIPE_HEADER_SIZE};
    return true;
}

/* Reads an offset and a size, and returns that part of the file. */
static Cursor read_section(Cursor *from, Cursor file)
{
    uint64_t offset = cursor_u64(from);
    return cursor_range(file, offset, cursor_u64(from));
}

static bool read_attrs(Task *task, Events *events, Cursor file, Cursor attrs, uint64_t entry_size)
{
    if (attrs.overrun || attrs.left == 0 || entry_size < MIN_ATTR_SIZE + SECTION_SIZE ||
        attrs.left % entry_size)
        return fail_at(task, 16,
                       "the table of events that the header gives at offset 16 is cut "
                       "short or damaged; copy the file again, or record again");
    while (attrs.left) {
        uint64_t offset = (uint64_t)(attrs.at - file.at);
        Cursor attr = cursor_take(&attrs, entry_size - SECTION_SIZE);
        if (events_add(task, events, attr, read_section(&attrs, file), offset))
            continue;
        return task->error->kind == CPERF_ERROR_FORMAT &&
               fail_at(task, offset,
                       "damaged at offset %" PRIu64 ": %s; copy the file again, or "
                       "record again",
                       offset, task->error->message);
    }
    return true;
}

/* The bitmap is an array of the recorder's `long`. On a big-endian machine its width matters, and
 * shows in which half of the first word has more of features 1 to 12, the common ones. */
static bool has_feature(Cursor bitmap, unsigned feature)
{
    Cursor first = bitmap;
    uint64_t word = cursor_u64(&first);
    bool narrow = bitmap.big_endian &&
                  __builtin_popcountll(word >> 32 & 0x1ffe) > __builtin_popcountll(word & 0x1ffe);
    Cursor at = cursor_from(bitmap, narrow ? feature / 32 * 4 : feature / 64 * 8);
    return (narrow ? cursor_u32(&at) >> feature % 32 : cursor_u64(&at) >> feature % 64) & 1;
}

/* Whether the feature table is right at the data's offset, as when there are really no records.
 * perf leaves room after that table for the features that it failed to write. */
static bool has_no_records(Cursor file, Cursor bitmap, uint64_t data_offset)
{
    uint64_t table_size = 0;
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++)
        table_size += has_feature(bitmap, feature) ? SECTION_SIZE : 0;
    Cursor table = cursor_from(file, data_offset);
    if (table_size == 0)
        return table.left == 0;
    uint64_t room = cursor_u64(&table) - data_offset;
    return room >= table_size && room <= (uint64_t)FEATURE_BITS * SECTION_SIZE;
}

bool header_read(Task *task, Header *header, Cursor file, Events *events, Features *features)
{
    file.big_endian = header->big_endian;
    Cursor fields = cursor_from(file, 8);
    uint64_t header_size = cursor_u64(&fields);
    uint64_t attr_entry_size = cursor_u64(&fields);
    Cursor attrs = read_section(&fields, file);
    header->data_offset = cursor_u64(&fields);
    header->data_size = cursor_u64(&fields);
    Cursor event_types = read_section(&fields, file);
    Cursor bitmap = cursor_take(&fields, header_size > FEATURE_BITS_AT ? FEATURE_BITS / 8 : 0);
    if (fields.overrun)
        return cut_header(task, file.left);
    if (header_size < FEATURE_BITS_AT || header->data_offset < header_size)
        return fail_at(task, 8,
                       "the header's sizes from offset 8 on make no sense; copy the file "
                       "again, or record again");
    TRY(read_attrs(task, events, file, attrs, attr_entry_size));

    header->is_directory = has_feature(bitmap, FEATURE_DIRECTORY);
    header->unfinished = !header->data_size && !has_no_records(file, bitmap, header->data_offset);
    if (header->unfinished)
        return true;
    Cursor table = cursor_from(cursor_from(file, header->data_offset), header->data_size);
    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!has_feature(bitmap, feature))
            continue;
        /* A feature that is cut off still has its first entries. */
        Cursor data = cursor_from(file, cursor_u64(&table));
        uint64_t size = cursor_u64(&table);
        data = cursor_take(&data, MIN(size, data.left));
        TRY(features_read(task, features, events, feature, data));
        /* Version 0 of the directory format has no other files. */
        if (feature == FEATURE_DIRECTORY && cursor_u64(&data) == 0 && !data.overrun)
            header->is_directory = false;
    }
    return features_read_event_types(task, events, event_types);
}
