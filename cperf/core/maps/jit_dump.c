#include "maps/jit_dump.h"

#include "base/sort.h"
#include "base/table.h"

enum { CODE_LOAD = 0, CODE_MOVE = 1, UNWINDING_INFO = 4 };
enum { FILE_HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, POLL_INTERVAL = 4096 };

typedef struct {
    Cursor file;
    VEC(JitLoad) loads;
    VEC(uint64_t) numbers; /* of each load, by which a move refers to it */
    Table by_number;       /* of NumberEntry: an index plus one. It is filled once code moves. */
    size_t indexed;
    Cursor frames; /* for the next load */
} Parser;

static void parser_destroy(Parser *parser)
{
    free(parser->loads.items);
    free(parser->numbers.items);
    table_destroy(&parser->by_number);
}

static bool add_load(Task *task, Parser *parser, JitLoad load, uint64_t number)
{
    if (!load.size || load.size > ~load.start)
        return true;
    if (parser->loads.size == MAX_JIT_LOADS)
        return fail_at(task, 0, "is past the limit of %d functions", MAX_JIT_LOADS);
    return vec_push(task, &parser->loads, load) && vec_push(task, &parser->numbers, number);
}

static bool read_load(Task *task, Parser *parser, uint64_t time, Cursor body)
{
    cursor_take(&body, 16); /* the pid, the tid and another copy of the address */
    JitLoad load = {time, .start = cursor_u64(&body)};
    load.size = cursor_u64(&body);
    uint64_t number = cursor_u64(&body);
    load.frames_size = (uint32_t)parser->frames.left;
    load.frames_at = load.frames_size ? (uint64_t)(parser->frames.at - parser->file.at) : 0;
    parser->frames = (Cursor){0};
    load.name_at = (uint64_t)(body.at - parser->file.at);
    bool has_name = *cursor_string(&body);
    if (body.overrun || !has_name || body.left < load.size)
        return true;
    /* Some writers pad the name, and all end the record with the code. */
    load.code_at = (uint64_t)(body.at - parser->file.at) + body.left - load.size;
    return add_load(task, parser, load, number);
}

static bool read_move(Task *task, Parser *parser, uint64_t time, Cursor body)
{
    for (; parser->indexed < parser->numbers.size; parser->indexed++) {
        NumberEntry *entry = table_insert(task, &parser->by_number,
                                          key_of(parser->numbers.items[parser->indexed], 0));
        TRY(entry);
        entry->number = parser->indexed + 1;
    }
    cursor_take(&body, 24); /* as for a load, and then the old address */
    uint64_t start = cursor_u64(&body);
    cursor_u64(&body); /* the size, which can't change */
    uint64_t number = cursor_u64(&body);
    const NumberEntry *entry = table_find(&parser->by_number, key_of(number, 0));
    if (body.overrun || !entry)
        return true;
    JitLoad moved = parser->loads.items[entry->number - 1];
    moved.time = time;
    moved.start = start;
    moved.frames_size = 0; /* so that no record is copied twice */
    return add_load(task, parser, moved, number);
}

/* It has an .eh_frame, and then that one's header, which a single function doesn't need. */
static Cursor read_frames(Cursor body)
{
    uint64_t size = cursor_u64(&body);
    uint64_t header_size = cursor_u64(&body);
    cursor_u64(&body); /* how much of it the process has in memory */
    return cursor_take(&body, size - header_size);
}

static bool read_records(Task *task, Parser *parser, Cursor records)
{
    for (size_t count = 1; records.left; count++) {
        uint32_t type = cursor_u32(&records);
        uint64_t size = cursor_u32(&records);
        uint64_t time = cursor_u64(&records);
        Cursor body = cursor_take(&records, size - RECORD_HEADER_SIZE);
        if (body.overrun)
            break;
        if (type == CODE_LOAD)
            TRY(read_load(task, parser, time, body));
        else if (type == CODE_MOVE)
            TRY(read_move(task, parser, time, body));
        else if (type == UNWINDING_INFO)
            parser->frames = read_frames(body);
        if (count % POLL_INTERVAL == 0)
            TRY(task_poll(task));
    }
    return true;
}

/* `layers` are the loads'. This sorts them by address. */
static bool choose_addresses(Task *task, JitLoad *loads, Layer *layers, size_t count)
{
    TRY(sort_by_key(task, layers, count, sizeof *layers));
    uint64_t invented = FIRST_INVENTED_ADDRESS;
    uint64_t reached = 0;
    for (size_t i = 0; i < count; i++) {
        JitLoad *load = &loads[layers[i].rank];
        uint64_t next = i + 1 < count ? layers[i + 1].start : UINT64_MAX;
        bool is_alone =
            load->start >= reached && layers[i].end <= MIN(next, FIRST_INVENTED_ADDRESS);
        reached = MAX(reached, layers[i].end);
        load->address = is_alone ? load->start : invented;
        invented += is_alone ? 0 : (load->size + 63) / 64 * 64;
    }
    return true;
}

static bool index_loads(Task *task, Parser *parser, Arena *arena, JitDump *dump)
{
    size_t count = parser->loads.size;
    if (!count)
        return true;
    TRY(vec_sort(task, &parser->loads));
    JitLoad *loads = arena_copy(task, arena, parser->loads.items, count * sizeof *loads);
    AUTO_FREE Layer *layers = loads ? allocate(task, count, sizeof *layers) : NULL;
    TRY(layers);
    for (size_t i = 0; i < count; i++)
        layers[i] = (Layer){loads[i].start, loads[i].start + loads[i].size, (uint32_t)i};
    dump->loads.items = loads;
    dump->loads.size = count;
    return overlay_build(task, arena, &dump->overlay, layers, count) &&
           choose_addresses(task, loads, layers, count);
}

static bool copy_frames(Task *task, Cursor file, Arena *arena, JitDump *dump)
{
    AUTO_FREE VEC(JitFrames) frames = {0};
    FOR_EACH (load, dump->loads) {
        if (!load->frames_size)
            continue;
        Cursor bytes = cursor_range(file, load->frames_at, load->frames_size);
        TRY(bytes.at = arena_copy(task, arena, bytes.at, bytes.left));
        TRY(vec_push(task, &frames, (JitFrames){load->address, load->size, bytes}));
    }
    TRY(vec_sort(task, &frames));
    dump->frames.size = frames.size;
    return !frames.size || (dump->frames.items = arena_copy(task, arena, frames.items,
                                                            frames.size * sizeof(JitFrames)));
}

bool jit_dump_parse(Task *task, Cursor file, bool samples_are_monotonic, Arena *arena,
                    JitDump *dump)
{
    enum { TIMED_BY_CYCLE_COUNTER = 1 };
    file.big_endian = cursor_starts_with(file, "JiTD");
    Cursor header = cursor_from(file, 8);
    uint32_t header_size = cursor_u32(&header);
    uint16_t machine = (uint16_t)cursor_u32(&header);
    cursor_take(&header, 16); /* padding, the pid and a time */
    uint64_t flags = cursor_u64(&header);
    if (!(file.big_endian || cursor_starts_with(file, "DTiJ")) || header.overrun ||
        header_size < FILE_HEADER_SIZE)
        return fail_at(task, 0, "is no jitdump, or ends in its header");
    bool is_narrow = machine == EM_386 || machine == EM_ARM || machine == EM_PPC;
    *dump = (JitDump){.target = {!is_narrow, file.big_endian, .machine = machine},
                      .is_timed = samples_are_monotonic && !(flags & TIMED_BY_CYCLE_COUNTER)};
    CLEANUP(parser_destroy) Parser parser = {file, .by_number = TABLE_OF(NumberEntry)};
    return read_records(task, &parser, cursor_from(file, header_size)) &&
           index_loads(task, &parser, arena, dump) && copy_frames(task, file, arena, dump);
}

JitHit jit_dump_find(const JitDump *dump, uint64_t address, uint64_t time)
{
    const JitLoad *loads = dump->loads.items;
    size_t rank = dump->is_timed ? vec_count_up_to(&dump->loads, time) : dump->loads.size;
    OverlayHit found = overlay_find(&dump->overlay, address, (uint32_t)rank);
    JitHit hit = {NULL, found.first, found.last, .until = UINT64_MAX};
    if (found.above != NO_RANK)
        hit.until = loads[found.above].time - 1;
    if (found.below == NO_RANK)
        return hit;
    if (dump->is_timed)
        hit.from = loads[found.below].time;
    if (dump->is_timed || overlay_find(&dump->overlay, address, found.below).below == NO_RANK)
        hit.load = &loads[found.below];
    return hit;
}
