/* Samples as columns: filling them and summing them, with no object for a sample. */
#include "binding.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

int to_column(PyObject *object, void *result)
{
    cperf_column *column = result;
    *column = (cperf_column){0};
    if (object == Py_None)
        return true;
    PyObject *bytes;
    int format;
    if (!PyArg_Parse(object, "(SC)", &bytes, &format))
        return false;
    column->items = PyBytes_AsString(bytes);
    column->width = format == 'b' ? 1 : format == 'h' ? 2 : format == 'i' ? 4 : 8;
    column->size = (size_t)PyBytes_Size(bytes) / column->width;
    return true;
}

Py_ssize_t count_columns(PyObject *tuple)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count > MAX_COLUMNS)
        PyErr_SetString(PyExc_ValueError, "there are too many columns");
    return PyErr_Occurred() ? -1 : count;
}

/* Filling */

#define FIELD(member) {#member, offsetof(cperf_row, member), sizeof((cperf_row){0}.member)}

static const struct Field {
    const char *name;
    size_t offset;
    size_t width;
} FIELDS[] = {FIELD(time),   FIELD(period), FIELD(ip),       FIELD(data_address),
              FIELD(weight), FIELD(pid),    FIELD(tid),      FIELD(cpu),
              FIELD(event),  FIELD(comm),   FIELD(location), FIELD(stack)};

typedef struct {
    const struct Field *field;
    cperf_column lookup; /* if set, the field is an index into it */
    char *next;
} Output;

typedef struct {
    Output items[MAX_COLUMNS];
    size_t size;
} Outputs;

/* It is inlined for each width, so that no copy is a call. */
static inline __attribute__((always_inline)) void fill(Output *output, const cperf_row *rows,
                                                       size_t count, size_t width)
{
    const char *field = (const char *)rows + output->field->offset;
    cperf_column lookup = output->lookup;
    char *next = output->next;
    for (size_t i = 0; i < count; i++, field += sizeof *rows, next += width) {
        const char *value = field;
        if (lookup.items) {
            uint32_t index;
            memcpy(&index, field, sizeof index);
            value = (const char *)lookup.items + (index < lookup.size ? index : 0) * width;
        }
        memcpy(next, value, width);
    }
    output->next = next;
}

static size_t width_of(const Output *output)
{
    return output->lookup.items ? output->lookup.width : output->field->width;
}

static void take_rows(void *context, const cperf_row *rows, size_t count)
{
    Outputs *outputs = context;
    for (Output *output = outputs->items; output < outputs->items + outputs->size; output++) {
        size_t width = width_of(output);
        if (width == 1)
            fill(output, rows, count, 1);
        else if (width == 2)
            fill(output, rows, count, 2);
        else if (width == 4)
            fill(output, rows, count, 4);
        else
            fill(output, rows, count, 8);
    }
}

/* Faults of small pages would take a third of the time that a large column takes to fill. */
static void ask_for_huge_pages(char *bytes, size_t size)
{
    enum { HUGE_PAGE_SIZE = 2 << 20 };
    size_t skipped = -(uintptr_t)bytes % HUGE_PAGE_SIZE;
    if (size > skipped + HUGE_PAGE_SIZE)
        madvise(bytes + skipped, size - skipped, MADV_HUGEPAGE);
}

/* Returns the bytes that the output will fill. */
static PyObject *new_output(PyObject *wanted, Py_ssize_t count, Output *output)
{
    const char *name;
    if (!PyArg_Parse(wanted, "(sO&)", &name, to_column, &output->lookup))
        return NULL;
    for (size_t i = 0; i < sizeof FIELDS / sizeof *FIELDS; i++)
        if (strcmp(FIELDS[i].name, name) == 0)
            output->field = &FIELDS[i];
    if (!output->field || (output->lookup.items && !output->lookup.size && count))
        return PyErr_Format(PyExc_ValueError, "rows have no such column as %s", name);
    if (count < 0 || count > PY_SSIZE_T_MAX / 8)
        return PyErr_NoMemory();
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, count * (Py_ssize_t)width_of(output));
    if (!bytes)
        return NULL;
    output->next = PyBytes_AsString(bytes);
    ask_for_huge_pages(output->next, (size_t)Py_SIZE(bytes));
    return bytes;
}

PyObject *core_read_rows(PyObject *module, PyObject *arguments)
{
    (void)module;
    cperf_profile *profile;
    Py_ssize_t count;
    PyObject *wanted;
    Call call = {.progress = Py_None};
    if (!PyArg_ParseTuple(arguments, "O&nO", to_profile, &profile, &count, &wanted))
        return NULL;
    Py_ssize_t size = count_columns(wanted);
    OWNED columns = size < 0 ? NULL : PyTuple_New(size);
    if (!columns)
        return NULL;
    Outputs outputs = {.size = (size_t)size};
    for (Py_ssize_t i = 0; i < size; i++) {
        PyObject *bytes = new_output(PyTuple_GetItem(wanted, i), count, &outputs.items[i]);
        if (!bytes)
            return NULL;
        PyTuple_SetItem(columns, i, bytes);
    }
    call_begin(&call);
    bool is_read = cperf_read_rows(profile, (uint64_t)count, &(cperf_row_sink){take_rows, &outputs},
                                   &call.hooks, &call.error);
    return call_end(&call, is_read) ? Py_NewRef(columns) : NULL;
}

/* Summing */

PyObject *core_sum_rows(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *tuple;
    cperf_column periods;
    if (!PyArg_ParseTuple(arguments, "OO&", &tuple, to_column, &periods))
        return NULL;
    Py_ssize_t count = count_columns(tuple);
    if (count < 0)
        return NULL;
    cperf_key keys[MAX_COLUMNS];
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "(O&O&KK)", to_column, &keys[i].values,
                         to_column, &keys[i].lookup, &keys[i].origin, &keys[i].step))
            return NULL;
    cperf_count_table sums = {0};
    Call call = {.progress = Py_None};
    call_begin(&call);
    bool is_summed = cperf_sum_rows(keys, (size_t)count, periods, &sums, &call.hooks, &call.error);
    PyObject *result = call_end(&call, is_summed) ? counts_object(&sums) : NULL;
    free(sums.items);
    return result;
}
