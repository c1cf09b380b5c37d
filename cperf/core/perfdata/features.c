#include "perfdata/features.h"

#include "base/text.h"

void features_destroy(Features *features)
{
    free((void *)features->command.items);
    free(features->build_ids.items);
    arena_destroy(&features->strings);
}

/* A u32 size, then that many bytes that hold a string. */
static const char *counted_string(Cursor *data)
{
    Cursor field = cursor_take(data, cursor_u32(data));
    return cursor_string(&field);
}

static bool keep(Task *task, Features *features, const char **kept, const char *text)
{
    return !*text || (*kept = arena_string(task, &features->strings, text));
}

static bool read_command(Task *task, Features *features, Cursor data)
{
    features->command.size = 0;
    for (uint32_t count = cursor_u32(&data); count && data.left; count--) {
        const char *word = "";
        TRY(keep(task, features, &word, counted_string(&data)));
        TRY(vec_push(task, &features->command, word));
    }
    return true;
}

static void read_clock_data(Features *features, Cursor data)
{
    uint32_t version = cursor_u32(&data);
    cursor_u32(&data); /* which clock */
    uint64_t wall_time = cursor_u64(&data);
    features->clock_time = cursor_u64(&data);
    features->wall_time = version == 1 && !data.overrun ? wall_time : 0;
}

bool features_read_build_ids(Task *task, Features *features, Cursor records)
{
    while (records.left) {
        cursor_u32(&records);
        unsigned misc = cursor_u16(&records);
        unsigned size = cursor_u16(&records);
        Cursor body = cursor_take(&records, (uint64_t)size - RECORD_HEADER_SIZE);
        cursor_u32(&body); /* the machine's pid */
        Cursor bytes = cursor_take(&body, BUILD_ID_SIZE);
        uint8_t id_size = cursor_u8(&body);
        cursor_take(&body, 3);
        const char *path = cursor_string(&body);
        if (body.overrun)
            break;
        if (misc & MISC_BUILD_ID_SIZE)
            bytes.left = MIN(bytes.left, id_size);
        unsigned mode = misc & MISC_MODE_MASK;
        RecordedId recorded = {.id = build_id_from(bytes), .in_kernel = mode == MODE_KERNEL};
        if (mode > MODE_USER || !recorded.id.size || !*path)
            continue;
        TRY(keep(task, features, &recorded.path, path));
        TRY(vec_push(task, &features->build_ids, recorded));
    }
    return true;
}

static bool read_event_names(Task *task, Events *events, Cursor data)
{
    uint32_t count = cursor_u32(&data);
    uint32_t attr_size = cursor_u32(&data);
    for (uint32_t index = 0; index < count; index++) {
        cursor_take(&data, attr_size);
        uint64_t id_count = cursor_u32(&data);
        const char *name = counted_string(&data);
        Cursor ids = cursor_take(&data, id_count * 8);
        if (data.overrun)
            break;
        uint64_t id = cursor_u64(&ids);
        Event *event = id ? events_find(events, id) : NULL;
        if (!event && count == events->list.size)
            event = &events->list.items[index];
        TRY(events_set_name(task, events, event, name));
    }
    return true;
}

bool features_read_event_types(Task *task, Events *events, Cursor table)
{
    enum { NAME_SIZE = 64 };
    for (int entries = 0; table.left && entries < MAX_EVENTS; entries++) {
        uint64_t config = cursor_u64(&table);
        Cursor name = cursor_take(&table, MIN(table.left, NAME_SIZE));
        const char *text = cursor_string(&name);
        TRY(task_poll(task));
        FOR_EACH (event, events->list)
            if (!event->name && event->type == TYPE_TRACEPOINT && event->config == config)
                TRY(events_set_name(task, events, event, text));
    }
    return true;
}

/* Pairs of strings. One value has a line "NAME,TYPE,CONFIG" for each attr. */
static bool read_simpleperf_info(Task *task, Features *features, Events *events, Cursor data)
{
    const char *value = NULL;
    while (data.left && !value) {
        bool wanted = equal(cursor_string(&data), "event_type_info");
        const char *text = cursor_string(&data);
        value = wanted ? text : NULL;
    }
    if (!value)
        return true;
    Text text = {.size = strlen(value)};
    TRY(text.items = arena_copy(task, &features->strings, value, text.size));
    Lines lines = lines_of(&text);
    for (size_t index = 0; index < events->list.size; index++) {
        char *line = next_line(&lines);
        char *comma = line ? strrchr(line, ',') : NULL;
        if (!comma)
            break;
        uint64_t config = strtoull(comma + 1, NULL, 10);
        *comma = '\0';
        comma = strrchr(line, ',');
        Event *event = &events->list.items[index];
        if (comma && event->config == config && event->type == strtoull(comma + 1, NULL, 10)) {
            *comma = '\0';
            event->name = line;
        }
    }
    return true;
}

bool features_read(Task *task, Features *features, Events *events, uint64_t feature, Cursor data)
{
    switch (feature) {
    case FEATURE_BUILD_ID:
        return features_read_build_ids(task, features, data);
    case FEATURE_HOSTNAME:
        return keep(task, features, &features->hostname, counted_string(&data));
    case FEATURE_OS_RELEASE:
        return keep(task, features, &features->os_release, counted_string(&data));
    case FEATURE_ARCH:
        return keep(task, features, &features->arch, counted_string(&data));
    case FEATURE_CPU:
        return keep(task, features, &features->cpu, counted_string(&data));
    case FEATURE_VERSION:
        return keep(task, features, &features->perf_version, counted_string(&data));
    case FEATURE_SAMPLE_TIME:
        cursor_u64(&data); /* the first sample's */
        features->last_sample_time = cursor_u64(&data);
        return true;
    case FEATURE_CLOCK_ID:
        features->has_chosen_clock = true;
        return true;
    case FEATURE_CLOCK_DATA:
        read_clock_data(features, data);
        return true;
    case FEATURE_COMMAND:
        return read_command(task, features, data);
    case FEATURE_EVENT_NAMES:
        return read_event_names(task, events, data);
    case FEATURE_SIMPLEPERF_INFO:
        return read_simpleperf_info(task, features, events, data);
    default:
        return true;
    }
}
