/* _core.group_stacks. A large recording has millions of frames, which is too many for Python. */
#include "binding.h"

#include <string.h>

/* It starts with `mark`, unless that is NULL. */
static PyObject *stack_key(const char *frames, Py_ssize_t depth, PyObject *keys, PyObject *mark)
{
    Py_ssize_t first = mark != NULL;
    OWNED stack = PyTuple_New(first + depth);
    if (stack && mark)
        PyTuple_SetItem(stack, 0, Py_NewRef(mark));
    for (Py_ssize_t i = 0; stack && i < depth; i++) {
        uint32_t location;
        memcpy(&location, frames + (size_t)i * sizeof location, sizeof location);
        PyObject *key = PyList_GetItem(keys, (Py_ssize_t)location);
        if (!key)
            return NULL;
        PyTuple_SetItem(stack, first + i, Py_NewRef(key));
    }
    return Py_XNewRef(stack);
}

PyObject *core_group_stacks(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *depths;
    PyObject *keys;
    PyObject *truncated;
    PyObject *mark;
    const char *frames;
    Py_ssize_t left;
    if (!PyArg_ParseTuple(arguments, "O!y#O!O!O", &PyList_Type, &depths, &frames, &left,
                          &PyList_Type, &keys, &PyList_Type, &truncated, &mark))
        return NULL;
    PAUSED_COLLECTOR;
    OWNED numbers = PyDict_New();
    OWNED groups = numbers ? PyList_New(PyList_Size(depths)) : NULL;
    for (Py_ssize_t i = 0; groups && i < PyList_Size(groups); i++) {
        Py_ssize_t depth = PyLong_AsSsize_t(PyList_GetItem(depths, i));
        if (depth < 0 || depth > left / (Py_ssize_t)sizeof(uint32_t))
            return PyErr_Format(PyExc_ValueError, "the stacks are deeper than their frames");
        PyObject *flag = PyList_GetItem(truncated, i);
        int is_truncated = flag ? PyObject_IsTrue(flag) : -1;
        OWNED stack =
            is_truncated < 0 ? NULL : stack_key(frames, depth, keys, is_truncated ? mark : NULL);
        if (!stack)
            return NULL;
        frames += depth * (Py_ssize_t)sizeof(uint32_t);
        left -= depth * (Py_ssize_t)sizeof(uint32_t);
        OWNED number = Py_XNewRef(PyDict_GetItem(numbers, stack));
        if (!number && (!(number = PyLong_FromSsize_t(PyDict_Size(numbers))) ||
                        PyDict_SetItem(numbers, stack, number) != 0))
            return NULL;
        PyList_SetItem(groups, i, Py_NewRef(number));
    }
    return groups ? Py_BuildValue("(NO)", PyDict_Keys(numbers), groups) : NULL;
}
