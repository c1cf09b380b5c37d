/* importPerf's result: a cperf_writer that makes Python's own objects. */
#include "binding.h"

enum { MAX_DEPTH = 8 };

/* A list or a dict that is being filled. Its parent owns it. */
typedef struct {
    PyObject *object;
    Py_ssize_t filled; /* of a list; -1 for a dict */
    PyObject *key;     /* of a dict, while it waits for its value */
} Container;

typedef struct {
    Container open[MAX_DEPTH];
    size_t depth;
} Builder;

/* Takes over a reference, which is NULL after a failure. */
static bool add(Builder *builder, PyObject *value)
{
    Container *parent = &builder->open[builder->depth];
    if (!value)
        return false;
    if (parent->filled >= 0)
        return PyList_SetItem(parent->object, parent->filled++, value) == 0;
    if (!parent->key) {
        parent->key = value;
        return true;
    }
    bool is_added = PyDict_SetItem(parent->object, parent->key, value) == 0;
    Py_CLEAR(parent->key);
    Py_DECREF(value);
    return is_added;
}

static bool open_container(Builder *builder, PyObject *object, Py_ssize_t filled)
{
    if (!add(builder, object))
        return false;
    builder->open[++builder->depth] = (Container){object, .filled = filled};
    return true;
}

static bool open_dict(void *builder)
{
    return open_container(builder, PyDict_New(), -1);
}

static bool open_list(void *builder, size_t size)
{
    return open_container(builder, PyList_New((Py_ssize_t)size), 0);
}

static bool close_container(void *builder)
{
    ((Builder *)builder)->depth--;
    return true;
}

static bool add_number(void *builder, uint64_t number)
{
    return add(builder, PyLong_FromUnsignedLongLong(number));
}

static bool add_text(void *builder, const char *text)
{
    return add(builder, text_object(text));
}

PyObject *import_object(const cperf_tables *tables)
{
    PAUSED_COLLECTOR;
    OWNED top = PyList_New(1);
    if (!top)
        return NULL;
    Builder builder = {.open = {{.object = top}}};
    cperf_writer writer = {open_dict, open_list, close_container, add_text, add_number, &builder};
    cperf_error error;
    bool is_written = cperf_write_import(tables, &writer, &error);
    for (size_t i = 0; i <= builder.depth; i++)
        Py_XDECREF(builder.open[i].key);
    if (is_written)
        return Py_NewRef(PyList_GetItem(top, 0));
    return PyErr_Occurred() ? NULL : raise_error(&error);
}
