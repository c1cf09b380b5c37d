/* _core.print_rows: columns of samples as lines of CSV. */
#include "binding.h"

#include <string.h>

enum { MAX_DIGITS = 20 };

typedef struct {
    cperf_column values;
    PyObject *texts; /* a tuple of bytes, which the values are indexes into; or None */
    /* The last cell, which the next often repeats. */
    uint64_t value;
    char *text; /* NULL before the first */
    Py_ssize_t size;
    char digits[MAX_DIGITS];
} Printed;

static void set_number(Printed *column, uint64_t number)
{
    char *end = column->digits + MAX_DIGITS;
    char *start = end;
    bool is_negative = column->values.width < sizeof number && number >> 63;
    /* Two digits at a time halve the divisions that wait for each other. */
    for (number = is_negative ? -number : number; start == end || number; number /= 100) {
        unsigned pair = (unsigned)(number % 100);
        *--start = (char)('0' + pair % 10);
        *--start = (char)('0' + pair / 10);
    }
    start += *start == '0';
    if (is_negative)
        *--start = '-';
    column->text = start;
    column->size = end - start;
}

static bool move_to_row(Printed *column, size_t row)
{
    uint64_t value = cperf_column_at(column->values, row);
    if (column->text && value == column->value)
        return true;
    column->value = value;
    if (column->texts == Py_None) {
        set_number(column, value);
        return true;
    }
    PyObject *bytes = PyTuple_GetItem(column->texts, (Py_ssize_t)value);
    return bytes && PyBytes_AsStringAndSize(bytes, &column->text, &column->size) == 0;
}

/* Appends a line to a bytearray, of which *used bytes are in use. */
static bool print_line(PyObject *lines, Py_ssize_t *used, Printed *columns, Py_ssize_t count,
                       size_t row)
{
    Py_ssize_t end = *used + count;
    for (Printed *column = columns; column < columns + count; column++) {
        if (!move_to_row(column, row))
            return false;
        end += column->size;
    }
    if (end > Py_SIZE(lines) && PyByteArray_Resize(lines, end + end / 2) != 0)
        return false;
    char *out = PyByteArray_AsString(lines) + *used;
    for (const Printed *column = columns; column < columns + count; column++) {
        out = mempcpy(out, column->text, (size_t)column->size);
        *out++ = ',';
    }
    out[-1] = '\n';
    *used = end;
    return true;
}

PyObject *core_print_rows(PyObject *module, PyObject *arguments)
{
    (void)module;
    Py_ssize_t count = count_columns(arguments);
    if (count < 0)
        return NULL;
    Printed columns[MAX_COLUMNS] = {0};
    size_t rows = count ? SIZE_MAX : 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyArg_Parse(PyTuple_GetItem(arguments, i), "(O&O)", to_column, &columns[i].values,
                         &columns[i].texts))
            return NULL;
        rows = columns[i].values.size < rows ? columns[i].values.size : rows;
    }
    OWNED lines = PyByteArray_FromStringAndSize(NULL, 0);
    Py_ssize_t used = 0;
    for (size_t row = 0; lines && row < rows; row++)
        if (!print_line(lines, &used, columns, count, row))
            return NULL;
    return lines ? PyBytes_FromStringAndSize(PyByteArray_AsString(lines), used) : NULL;
}
