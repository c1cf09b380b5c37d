/* The core's rules for labels and clones, so that Python needs none of its own. */
#include "binding.h"

#include <string.h>

/* Unlike text from the core, a saved profile's may hold any surrogate. */
static const char ERRORS[] = "surrogatepass";

static PyObject *encode(PyObject *text)
{
    return PyErr_Occurred() ? NULL : PyUnicode_AsEncodedString(text, "utf-8", ERRORS);
}

/* The bytes belong to the list `kept`. */
static bool encode_into(PyObject *kept, PyObject *text, const char **bytes)
{
    OWNED encoded = encode(text);
    return encoded && PyList_Append(kept, encoded) == 0 && (*bytes = PyBytes_AsString(encoded));
}

PyObject *core_namesake_numbers(PyObject *module, PyObject *functions)
{
    (void)module;
    Py_ssize_t count = PyList_Size(functions);
    OWNED kept = count < 0 ? NULL : PyList_New(0);
    if (!kept)
        return NULL;
    AUTO_PYMEM cperf_namesake *named = PyMem_Calloc((size_t)count + 1, sizeof *named);
    if (!named)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *texts[3];
        unsigned long long address;
        if (!PyArg_ParseTuple(PyList_GetItem(functions, i), "UUUK", &texts[0], &texts[1], &texts[2],
                              &address) ||
            !encode_into(kept, texts[0], &named[i].name) ||
            !encode_into(kept, texts[1], &named[i].binary_name) ||
            !encode_into(kept, texts[2], &named[i].binary_path))
            return NULL;
        named[i].address = address;
    }
    cperf_error error;
    if (!cperf_number_namesakes(named, (size_t)count, &error))
        return raise_error(&error);
    OWNED numbers = PyList_New(count);
    for (Py_ssize_t i = 0; numbers && i < count; i++) {
        PyObject *number = PyLong_FromUnsignedLong(named[i].number);
        if (!number)
            return NULL;
        PyList_SetItem(numbers, i, number);
    }
    return Py_XNewRef(numbers);
}

PyObject *core_label(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *texts[2];
    unsigned number;
    if (!PyArg_ParseTuple(arguments, "UOI", &texts[0], &texts[1], &number))
        return NULL;
    OWNED name = encode(texts[0]);
    OWNED qualifier = texts[1] == Py_None ? NULL : encode(texts[1]);
    if (PyErr_Occurred())
        return NULL;
    char *label =
        cperf_label(PyBytes_AsString(name), qualifier ? PyBytes_AsString(qualifier) : NULL, number);
    PyObject *text =
        label ? PyUnicode_DecodeUTF8(label, (Py_ssize_t)strlen(label), ERRORS) : PyErr_NoMemory();
    free(label);
    return text;
}

PyObject *core_parent_name(PyObject *module, PyObject *name)
{
    (void)module;
    OWNED bytes = encode(name);
    if (!bytes)
        return NULL;
    const char *text = PyBytes_AsString(bytes);
    size_t size = (size_t)PyBytes_Size(bytes);
    size_t length = cperf_parent_length(text, size);
    return length == size ? Py_NewRef(name)
                          : PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, ERRORS);
}
