#include "lines/go_lines.h"

#include "base/sort.h"
#include "base/table.h"
#include "elf/go_table.h"
#include "lines/lines.h"

enum { MAX_DEPTH = 256 };

typedef VEC(GoRun) Runs;

typedef struct {
    GoTable table;
    Arena *arena;
    Table copies; /* of NumberEntry: by a string's address in the file, that of its copy */
    /* The function that is being looked at, with its tables of values decoded. */
    GoFunction function;
    Runs files;
    Runs lines;
    Runs inlined;
} Reader;

static void reader_destroy(Reader *reader)
{
    table_destroy(&reader->copies);
    free(reader->files.items);
    free(reader->lines.items);
    free(reader->inlined.items);
}

static bool decode(Task *task, const Reader *reader, Cursor values, Runs *runs)
{
    runs->size = 0;
    GoRun run = BEFORE_FIRST_GO_RUN;
    while (run.end < reader->function.size && go_next_run(&reader->table, &values, &run))
        TRY(vec_push(task, runs, run));
    return true;
}

static int32_t value_at(const Runs *runs, uint64_t offset)
{
    size_t passed = vec_count_up_to(runs, offset);
    return passed < runs->size ? runs->items[passed].value : -1;
}

/* Replaces a string of the file's, or NULL, with one that outlasts the file. */
static bool keep(Task *task, Reader *reader, const char **text)
{
    if (!*text)
        return true;
    NumberEntry *copy = table_insert(task, &reader->copies, key_of((uintptr_t)*text, 0));
    TRY(copy);
    if (!copy->number)
        TRY(copy->number = (uintptr_t)arena_string(task, reader->arena, *text));
    *text = (const char *)(uintptr_t)copy->number; // NOLINT(performance-no-int-to-ptr)
    return true;
}

static const char *file_at(const Reader *reader, uint64_t offset)
{
    uint64_t number = reader->function.unit + (uint64_t)(uint32_t)value_at(&reader->files, offset);
    Cursor entry = cursor_from(reader->table.units, 4 * number);
    return entry.left < 4 ? NULL : go_string(reader->table.files, cursor_u32(&entry));
}

/* An inlined call gives its callee's name, and an offset whose line is that of the call. Returns
 * how many frames there are: 0 if the tables don't lead to the function itself. */
static size_t frames_at(const Reader *reader, uint64_t offset, cperf_frame frames[MAX_DEPTH])
{
    const GoTable *table = &reader->table;
    for (size_t depth = 0; depth < MAX_DEPTH; depth++) {
        int32_t line = value_at(&reader->lines, offset);
        if (line < 0)
            return 0;
        frames[depth] = (cperf_frame){.file = file_at(reader, offset), .line = (uint32_t)line};
        int32_t index = value_at(&reader->inlined, offset);
        if (index < 0) {
            frames[depth].function = go_string(table->names, reader->function.name_at);
            return depth + 1;
        }
        uint64_t name_field = table->is_1_20 ? (uint64_t)index * 16 + 4 : (uint64_t)index * 20 + 12;
        Cursor call = cursor_from(reader->function.calls, name_field);
        frames[depth].function = go_string(table->names, cursor_u32(&call));
        offset = cursor_u32(&call);
        if (call.overrun || !frames[depth].function)
            return 0;
    }
    return 0;
}

static bool find_chain(Task *task, Reader *reader, uint64_t address, InlineChain *chains,
                       size_t index)
{
    cperf_frame frames[MAX_DEPTH];
    size_t depth = frames_at(reader, address - reader->function.address, frames);
    for (size_t i = 0; i < depth; i++)
        TRY(keep(task, reader, &frames[i].function) && keep(task, reader, &frames[i].file));
    return chain_keep(task, reader->arena, (InlineChain){frames, depth}, chains, index);
}

static bool enter_function(Task *task, Reader *reader, size_t index)
{
    GoFunction *function = &reader->function;
    if (!go_function(&reader->table, index, function))
        *function = (GoFunction){0};
    return decode(task, reader, function->files, &reader->files) &&
           decode(task, reader, function->lines, &reader->lines) &&
           decode(task, reader, function->inlined, &reader->inlined) && task_poll(task);
}

bool go_lines_look_up(Task *task, const Elf *elf, const uint64_t *addresses, size_t count,
                      Arena *arena, cperf_inline_chain *chains)
{
    CLEANUP(reader_destroy) Reader reader = {.arena = arena, .copies = TABLE_OF(NumberEntry)};
    const GoTable *table = &reader.table;
    if (!go_table_open(task, elf, &reader.table))
        return true;
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        size_t before = next;
        while (next < table->count && go_function_address(table, next) <= addresses[i])
            next++;
        if (next > before)
            TRY(enter_function(task, &reader, next - 1));
        if (addresses[i] - reader.function.address < reader.function.size)
            TRY(find_chain(task, &reader, addresses[i], chains, i));
    }
    return true;
}
