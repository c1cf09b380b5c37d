/* importPerf's result. */
#include "maker.h"

#include <string.h>

enum { TEXT_SLOT_BITS = 11 };

/* What rows are made from. */
typedef struct {
    PyObject *blank_rows;
    Py_ssize_t used;
    Py_ssize_t size;
    /* Half of all instructions have the text of an earlier one. The objects belong to rows. */
    struct {
        const char *text;
        PyObject *object;
    } texts[1 << TEXT_SLOT_BITS];
} Stock;

/* Hashes the start, middle and end, which is enough for the short texts that repeat. */
static size_t slot_of(const char *text)
{
    uint64_t hash = 0;
    size_t size = strlen(text);
    for (size_t part = 0; part < 3; part++) {
        uint64_t word = size + (uint8_t)text[size / 2];
        if (size >= sizeof word)
            memcpy(&word, text + (size - sizeof word) * part / 2, sizeof word);
        hash = (hash + word) * 0x9e3779b97f4a7c15U;
    }
    return (size_t)(hash >> (64 - TEXT_SLOT_BITS));
}

static PyObject *shared_text(Stock *stock, const char *text)
{
    __typeof__(*stock->texts) *slot = &stock->texts[slot_of(text)];
    if (slot->object && strcmp(slot->text, text) == 0)
        return Py_NewRef(slot->object);
    slot->text = text;
    return slot->object = text_object(text);
}

static PyObject *blank_row(void)
{
    OWNED row = PyList_New(3);
    PyObject *counts = row ? PyDict_New() : NULL;
    if (!counts)
        return NULL;
    PyList_SetItem(row, 0, counts);
    PyList_SetItem(row, 1, Py_NewRef(Py_None));
    PyList_SetItem(row, 2, Py_NewRef(Py_None));
    return Py_NewRef(row);
}

/* The collector stays on: its first look at each row is better paid for now than after the call. */
bool add_blank_rows(PyObject *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        OWNED row = blank_row();
        if (!row || PyList_Append(rows, row) != 0)
            return false;
    }
    return true;
}

/* The hottest loop of importPerf, so it does without Py_BuildValue. */
static PyObject *make_row(const Maker *maker, size_t index)
{
    const cperf_instruction *instruction = (const cperf_instruction *)maker->items + index;
    Stock *stock = maker->context;
    OWNED row = stock->used < stock->size
                    ? Py_XNewRef(PyList_GetItem(stock->blank_rows, stock->used++))
                    : blank_row();
    PyObject *address = row ? PyLong_FromUnsignedLongLong(instruction->address) : NULL;
    if (!address || PyList_SetItem(row, 1, address) != 0)
        return NULL;
    PyObject *text = shared_text(stock, instruction->text);
    if (!text || PyList_SetItem(row, 2, text) != 0 ||
        (instruction->counts.size &&
         !fill_counts(maker, PyList_GetItem(row, 0), instruction->counts, true)))
        return NULL;
    return Py_NewRef(row);
}

PyObject *hot_functions_object(const cperf_profile *profile, PyObject *blank_rows)
{
    MAKER(maker, profile);
    maker.context = &(Stock){blank_rows, .size = blank_rows ? PyList_Size(blank_rows) : 0};
    size_t count;
    const cperf_hot_function *hot = cperf_hot_functions(profile, &count);
    OWNED functions = PyDict_New();
    for (size_t i = 0; functions && i < count; i++) {
        const cperf_function *function = hot[i].function;
        OWNED name = text_object(hot[i].name);
        OWNED entry = Py_BuildValue(
            "{sNsN}", "counters", counts_dict(&maker, function->counts, true), "data",
            list_of(&maker, function->instructions, function->instruction_count, make_row));
        if (!name || !entry || PyDict_SetItem(functions, name, entry) != 0)
            return NULL;
    }
    return Py_BuildValue("{sNsO}", "counters", counts_dict(&maker, cperf_totals(profile), true),
                         "functions", functions);
}
