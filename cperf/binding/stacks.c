/* _core.group_stacks. A large recording has millions of frames, which is too many for Python. */
#include "binding.h"

#include <string.h>

typedef struct {
    PyObject *keys; /* a list with a tuple for each location */
    const char *frames;
    Py_ssize_t frames_left;
} Stacks;

/* It is borrowed. */
static PyObject *key_at(const Stacks *stacks, Py_ssize_t frame)
{
    uint32_t location;
    memcpy(&location, stacks->frames + (size_t)frame * sizeof location, sizeof location);
    return PyList_GetItem(stacks->keys, (Py_ssize_t)location);
}

/* Takes the next stack, and gives its keys end to end, after `mark` unless that is NULL. */
static PyObject *take_path(Stacks *stacks, Py_ssize_t depth, PyObject *mark)
{
    if (depth < 0 || depth > stacks->frames_left)
        return PyErr_Format(PyExc_ValueError, "the stacks are deeper than their frames");
    Py_ssize_t size = mark != NULL;
    for (Py_ssize_t frame = 0; frame < depth; frame++) {
        PyObject *key = key_at(stacks, frame);
        if (!key || !PyTuple_Check(key))
            return PyErr_Format(PyExc_ValueError, "a location has no tuple");
        size += Py_SIZE(key);
    }
    PyObject *path = PyTuple_New(size);
    Py_ssize_t filled = 0;
    if (path && mark)
        PyTuple_SetItem(path, filled++, Py_NewRef(mark));
    for (Py_ssize_t frame = 0; path && frame < depth; frame++) {
        PyObject *key = key_at(stacks, frame);
        for (Py_ssize_t i = 0; i < Py_SIZE(key); i++)
            PyTuple_SetItem(path, filled++, Py_NewRef(PyTuple_GetItem(key, i)));
    }
    stacks->frames += (size_t)depth * sizeof(uint32_t);
    stacks->frames_left -= depth;
    return path;
}

PyObject *core_group_stacks(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *depths;
    PyObject *truncated;
    PyObject *mark;
    Stacks stacks;
    if (!PyArg_ParseTuple(arguments, "O!y#O!O!O", &PyList_Type, &depths, &stacks.frames,
                          &stacks.frames_left, &PyList_Type, &stacks.keys, &PyList_Type, &truncated,
                          &mark))
        return NULL;
    stacks.frames_left /= (Py_ssize_t)sizeof(uint32_t);
    PAUSED_COLLECTOR;
    OWNED numbers = PyDict_New();
    OWNED groups = numbers ? PyList_New(PyList_Size(depths)) : NULL;
    for (Py_ssize_t i = 0; groups && i < PyList_Size(groups); i++) {
        PyObject *flag = PyList_GetItem(truncated, i);
        int is_truncated = flag ? PyObject_IsTrue(flag) : -1;
        if (is_truncated < 0)
            return NULL;
        Py_ssize_t depth = PyLong_AsSsize_t(PyList_GetItem(depths, i));
        OWNED path = take_path(&stacks, depth, is_truncated ? mark : NULL);
        if (!path)
            return NULL;
        OWNED number = Py_XNewRef(PyDict_GetItem(numbers, path));
        if (!number && (!(number = PyLong_FromSsize_t(PyDict_Size(numbers))) ||
                        PyDict_SetItem(numbers, path, number) != 0))
            return NULL;
        PyList_SetItem(groups, i, Py_NewRef(number));
    }
    return groups ? Py_BuildValue("(NO)", PyDict_Keys(numbers), groups) : NULL;
}
