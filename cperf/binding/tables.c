/* The core's tables as dicts of columns. cperf/_types.py gives their shapes. */
#include "binding.h"

#include <string.h>

/* A member of a row. Its format is a memoryview's, or "s" for text. */
typedef struct {
    const char *name;
    const char *format;
    size_t offset;
    size_t size;
} Column;

#define FORMAT_OF(value)                                                                           \
    _Generic(value, const char *: "s", int32_t: "i", uint32_t: "I", uint64_t: "Q")
#define COLUMN(Row, member)                                                                        \
    {#member, FORMAT_OF((Row){0}.member), offsetof(Row, member),                                   \
     sizeof(__typeof__((Row){0}.member))}

static const Column COUNTS[] = {COLUMN(cperf_count, row),
                                COLUMN(cperf_count, event),
                                COLUMN(cperf_count, samples),
                                COLUMN(cperf_count, period),
                                {0}};
static const Column BINARIES[] = {COLUMN(cperf_binary, name),    COLUMN(cperf_binary, kind),
                                  COLUMN(cperf_binary, path),    COLUMN(cperf_binary, build_id),
                                  COLUMN(cperf_binary, problem), COLUMN(cperf_binary, arch),
                                  COLUMN(cperf_binary, built),   {0}};
static const Column FUNCTIONS[] = {COLUMN(cperf_function, name),
                                   COLUMN(cperf_function, kind),
                                   COLUMN(cperf_function, symbol),
                                   COLUMN(cperf_function, binary),
                                   COLUMN(cperf_function, address),
                                   COLUMN(cperf_function, size),
                                   {0}};
static const Column LOCATIONS[] = {
    COLUMN(cperf_location, function), COLUMN(cperf_location, address), {0}};
static const Column THREADS[] = {
    COLUMN(cperf_thread, pid), COLUMN(cperf_thread, tid), COLUMN(cperf_thread, comm), {0}};
static const Column THREAD_IDS[] = {
    COLUMN(cperf_thread_ids, pid), COLUMN(cperf_thread_ids, tid), {0}};
static const Column INSTRUCTIONS[] = {
    COLUMN(cperf_instruction, address), COLUMN(cperf_instruction, text), {0}};
static const Column UNITS[] = {COLUMN(cperf_function, unit), {0}};
static const Column STACKS[] = {COLUMN(cperf_stack, depth), COLUMN(cperf_stack, truncated), {0}};
static const Column BRANCHES[] = {COLUMN(cperf_branch, source), COLUMN(cperf_branch, target),
                                  COLUMN(cperf_branch, count),  COLUMN(cperf_branch, mispredicted),
                                  COLUMN(cperf_branch, cycles), {0}};
#define RUN_COUNT(name) {#name, "Q", offsetof(cperf_straight_run, counts.name), sizeof(uint64_t)}
static const Column STRAIGHT_RUNS[] = {COLUMN(cperf_straight_run, later),
                                       COLUMN(cperf_straight_run, earlier),
                                       RUN_COUNT(count),
                                       RUN_COUNT(timed),
                                       RUN_COUNT(cycles),
                                       RUN_COUNT(older),
                                       RUN_COUNT(repeats),
                                       RUN_COUNT(gaps),
                                       {0}};
static const Column WINDOWS[] = {COLUMN(cperf_windows, location),
                                 COLUMN(cperf_windows, count),
                                 COLUMN(cperf_windows, runs),
                                 {0}};
static const Column FRAMES[] = {{"location", "I", 0, sizeof(uint32_t)}, {0}};

static PyObject *text_list(const char *first, size_t count, size_t stride)
{
    OWNED list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *text = text_object(*(const char *const *)(first + i * stride));
        if (!text)
            return NULL;
        PyList_SetItem(list, (Py_ssize_t)i, text);
    }
    return Py_XNewRef(list);
}

static PyObject *column_object(const char *rows, size_t count, size_t row_size,
                               const Column *column)
{
    if (*column->format == 's')
        return text_list(count ? rows + column->offset : NULL, count, row_size);
    OWNED bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * column->size));
    if (!bytes)
        return NULL;
    char *out = PyBytes_AsString(bytes);
    for (size_t i = 0; i < count; i++) {
        const char *value = rows + i * row_size + column->offset;
        if (column->size == sizeof(uint32_t))
            memcpy(out + i * sizeof(uint32_t), value, sizeof(uint32_t));
        else
            memcpy(out + i * sizeof(uint64_t), value, sizeof(uint64_t));
    }
    OWNED view = PyMemoryView_FromObject(bytes);
    return view ? PyObject_CallMethod(view, "cast", "s", column->format) : NULL;
}

static PyObject *table_object(const void *rows, size_t count, size_t row_size,
                              const Column *columns)
{
    OWNED table = PyErr_Occurred() ? NULL : PyDict_New();
    for (const Column *column = columns; table && column->name; column++) {
        OWNED values = column_object(rows, count, row_size, column);
        if (!values || PyDict_SetItemString(table, column->name, values) != 0)
            return NULL;
    }
    return Py_XNewRef(table);
}

#define TABLE(table, columns)                                                                      \
    table_object((table).items, (table).size, sizeof *(table).items, columns)

static PyObject *machine_object(const cperf_machine *machine)
{
    return Py_BuildValue(
        "{sNsNsNsNsN}", "command",
        text_list((const char *)machine->command, machine->command_size, sizeof(char *)),
        "hostname", text_object(machine->hostname), "arch", text_object(machine->arch),
        "os_release", text_object(machine->os_release), "cpu", text_object(machine->cpu));
}

PyObject *tables_object(const cperf_tables *tables)
{
    /* clang-format off */
    return Py_BuildValue("({sN sN sK sK sN sN sN sN sN sN sN sN sN sN sN sN sN sN sN}N)",
        "events", text_list((const char *)tables->events.items, tables->events.size, sizeof(char *)),
        "machine", machine_object(&tables->machine),
        "lost", (unsigned long long)tables->lost,
        "throttled", (unsigned long long)tables->throttled,
        "partial", PyBool_FromLong(tables->is_partial),
        "totals", TABLE(tables->totals, COUNTS),
        "binaries", TABLE(tables->binaries, BINARIES),
        "functions", TABLE(tables->functions, FUNCTIONS),
        "locations", TABLE(tables->locations, LOCATIONS),
        "location_counts", TABLE(tables->location_counts, COUNTS),
        "threads", TABLE(tables->threads, THREADS),
        "thread_counts", TABLE(tables->thread_counts, COUNTS),
        "stacks", TABLE(tables->stacks, STACKS),
        "frames", TABLE(tables->stack_frames, FRAMES),
        "stack_counts", TABLE(tables->stack_counts, COUNTS),
        "stack_threads", TABLE(tables->stack_threads, THREAD_IDS),
        "branches", TABLE(tables->branches, BRANCHES),
        "straight_runs", TABLE(tables->straight_runs, STRAIGHT_RUNS),
        "windows", TABLE(tables->windows, WINDOWS),
        text_object(tables->filter_hint));
    /* clang-format on */
}

PyObject *row_facts_object(const cperf_tables *tables)
{
    const cperf_row_facts *facts = &tables->rows;
    /* clang-format off */
    return Py_BuildValue("{sN sK sK sK sN sN sN}",
        "comms", text_list((const char *)tables->comms.items, tables->comms.size, sizeof(char *)),
        "first_time", (unsigned long long)facts->first_time,
        "earliest_time", (unsigned long long)facts->earliest_time,
        "last_time", (unsigned long long)facts->last_time,
        "cpu", PyBool_FromLong(facts->has_cpu),
        "data_address", PyBool_FromLong(facts->has_data_address),
        "weight", PyBool_FromLong(facts->has_weight));
    /* clang-format on */
}

PyObject *counts_object(const cperf_count_table *counts)
{
    return TABLE(*counts, COUNTS);
}

PyObject *units_object(const cperf_tables *tables)
{
    return column_object((const char *)tables->functions.items, tables->functions.size,
                         sizeof(cperf_function), UNITS);
}

PyObject *instructions_object(const cperf_function *function)
{
    return table_object(function->instructions, function->instruction_count,
                        sizeof(cperf_instruction), INSTRUCTIONS);
}

static PyObject *chain_object(cperf_inline_chain chain)
{
    OWNED frames = PyTuple_New((Py_ssize_t)chain.size);
    for (size_t i = 0; frames && i < chain.size; i++) {
        const cperf_frame *frame = &chain.items[i];
        PyObject *item =
            Py_BuildValue("(NNINN)", text_object(frame->function), text_object(frame->file),
                          frame->line, text_object(frame->checksum), text_object(frame->producer));
        if (!item)
            return NULL;
        PyTuple_SetItem(frames, (Py_ssize_t)i, item);
    }
    return Py_XNewRef(frames);
}

PyObject *chains_object(const cperf_inline_chain *chains, size_t count)
{
    OWNED list = PyList_New((Py_ssize_t)count);
    PyObject *chain = NULL;
    for (size_t i = 0; list && i < count; i++) {
        bool repeats =
            i && chains[i].items == chains[i - 1].items && chains[i].size == chains[i - 1].size;
        chain = repeats ? Py_NewRef(chain) : chain_object(chains[i]);
        if (!chain)
            return NULL;
        PyList_SetItem(list, (Py_ssize_t)i, chain);
    }
    return Py_XNewRef(list);
}
