/* _core.labels, so that saved profiles tell namesakes apart just as importPerf does. */
#include "binding.h"

#include <string.h>

/* Unlike text from the core, a saved profile's may hold any surrogate. */
static const char ERRORS[] = "surrogatepass";

/* The bytes belong to the list `kept`. */
static bool encode(PyObject *text, PyObject *kept, const char **bytes)
{
    OWNED encoded = PyUnicode_AsEncodedString(text, "utf-8", ERRORS);
    return encoded && PyList_Append(kept, encoded) == 0 && (*bytes = PyBytes_AsString(encoded));
}

static bool take_label(void *labels, size_t index, const char *label)
{
    PyObject *text = PyUnicode_DecodeUTF8(label, (Py_ssize_t)strlen(label), ERRORS);
    return text && PyList_SetItem(labels, (Py_ssize_t)index, text) == 0;
}

PyObject *core_labels(PyObject *module, PyObject *functions)
{
    (void)module;
    Py_ssize_t count = PyTuple_Size(functions);
    OWNED labels = count < 0 ? NULL : PyList_New(0);
    OWNED kept = labels ? PyList_New(0) : NULL;
    if (!kept)
        return NULL;
    AUTO_PYMEM cperf_named *named = PyMem_Calloc((size_t)count + 1, sizeof *named);
    if (!named)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *texts[3];
        unsigned long long address;
        if (!PyArg_ParseTuple(PyTuple_GetItem(functions, i), "UUUK", &texts[0], &texts[1],
                              &texts[2], &address) ||
            !encode(texts[0], kept, &named[i].name) ||
            !encode(texts[1], kept, &named[i].binary_name) ||
            !encode(texts[2], kept, &named[i].binary_path) || PyList_Append(labels, texts[0]) != 0)
            return NULL;
        named[i].address = address;
    }
    cperf_error error;
    if (cperf_label(named, (size_t)count, take_label, labels, &error))
        return Py_NewRef(labels);
    return PyErr_Occurred() ? NULL : raise_error(&error);
}
