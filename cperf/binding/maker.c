#include "maker.h"

/* Nothing made here is garbage, so collections would only waste time. */
Maker maker_begin(const cperf_profile *profile)
{
    return (Maker){profile, PyDict_New(), .collector_was_on = PyGC_Disable()};
}

void maker_end(Maker *maker)
{
    Py_XDECREF(maker->event_names);
    if (maker->collector_was_on)
        PyGC_Enable();
}

PyObject *list_of(const Maker *outer, const void *items, size_t count, MakeItem *make)
{
    Maker maker = *outer;
    maker.items = items;
    OWNED list = PyErr_Occurred() ? NULL : PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = make(&maker, i);
        if (!item)
            return NULL;
        PyList_SetItem(list, (Py_ssize_t)i, item);
    }
    return Py_XNewRef(list);
}

/* A borrowed reference. */
static PyObject *event_name(const Maker *maker, uint32_t event)
{
    OWNED key = maker->event_names ? PyLong_FromUnsignedLong(event) : NULL;
    PyObject *known = key ? PyDict_GetItem(maker->event_names, key) : NULL;
    if (known || !key)
        return known;
    OWNED name = text_object(cperf_event_name(maker->profile, event));
    return name && PyDict_SetItem(maker->event_names, key, name) == 0 ? name : NULL;
}

bool fill_counts(const Maker *maker, PyObject *dict, cperf_counts counts, bool periods)
{
    for (size_t i = 0; i < counts.size; i++) {
        uint64_t number = periods ? counts.items[i].period : counts.items[i].samples;
        PyObject *name = event_name(maker, counts.items[i].event);
        OWNED value = name ? PyLong_FromUnsignedLongLong(number) : NULL;
        if (!value || (number && PyDict_SetItem(dict, name, value) != 0))
            return false;
    }
    return true;
}

PyObject *counts_dict(const Maker *maker, cperf_counts counts, bool periods)
{
    OWNED dict = PyDict_New();
    return dict && fill_counts(maker, dict, counts, periods) ? Py_NewRef(dict) : NULL;
}
