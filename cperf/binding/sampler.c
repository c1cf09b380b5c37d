/* cperf.Sampler. */
#include "binding.h"

#include <pthread.h>
#include <sys/random.h>

typedef struct {
    PyObject base;
    cperf_sampler sampler;
    uint64_t random;
    pthread_mutex_t lock;   /* for `random`, and for the samplers that use it */
    PyObject *stream_owner; /* the Sampler whose `random` is in use, if not this one's */
} Sampler;

/* Takes anything with __index__, such as NumPy's integers. */
static bool to_number(PyObject *object, const char *what, uint64_t lowest, uint64_t highest,
                      uint64_t *number)
{
    OWNED integer = PyNumber_Index(object);
    if (!integer)
        return false;
    *number = PyLong_AsUnsignedLongLong(integer);
    if ((*number != UINT64_MAX || !PyErr_Occurred()) && *number >= lowest && *number <= highest)
        return true;
    PyErr_Clear();
    PyErr_Format(PyExc_ValueError, "the %s must be from %llu to %llu, not %R", what,
                 (unsigned long long)lowest, (unsigned long long)highest, integer);
    return false;
}

static Sampler *owner_of(Sampler *self)
{
    return self->stream_owner ? (Sampler *)self->stream_owner : self;
}

static bool seed_stream(Sampler *self, PyObject *seed)
{
    if (Py_TYPE(seed) == Py_TYPE((PyObject *)self)) {
        self->stream_owner = Py_NewRef((PyObject *)owner_of((Sampler *)seed));
    } else if (seed != Py_None) {
        self->random = PyLong_AsUnsignedLongLongMask(seed);
    } else if (getrandom(&self->random, sizeof self->random, 0) < 0) {
        PyErr_SetFromErrno(PyExc_OSError);
    }
    return !PyErr_Occurred();
}

static PyObject *sampler_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"interval", "seed", NULL};
    PyObject *given;
    PyObject *seed = Py_None;
    uint64_t interval;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O:Sampler", names, &given, &seed) ||
        !to_number(given, "interval", 1, CPERF_MAX_INTERVAL, &interval))
        return NULL;
    OWNED object = PyType_GenericAlloc(type, 0);
    Sampler *self = (Sampler *)object;
    if (!self || !seed_stream(self, seed))
        return NULL;
    pthread_mutex_init(&self->lock, NULL);
    Sampler *owner = owner_of(self);
    pthread_mutex_lock(&owner->lock);
    self->sampler = cperf_sampler_create(interval, &owner->random);
    pthread_mutex_unlock(&owner->lock);
    return Py_NewRef(object);
}

static void sampler_dealloc(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(((Sampler *)self)->stream_owner);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *sampler_sample(PyObject *self, PyObject *given)
{
    uint64_t size;
    if (!to_number(given, "size", 0, UINT64_MAX, &size))
        return NULL;
    Sampler *owner = owner_of((Sampler *)self);
    pthread_mutex_lock(&owner->lock);
    uint64_t sampled = cperf_sampler_sample(&((Sampler *)self)->sampler, size);
    pthread_mutex_unlock(&owner->lock);
    return PyLong_FromUnsignedLongLong(sampled);
}

static PyObject *sampler_repr(PyObject *self)
{
    return PyUnicode_FromFormat("<Sampler with interval %llu>",
                                (unsigned long long)((Sampler *)self)->sampler.interval);
}

static PyMethodDef METHODS[] = {
    {"sample", sampler_sample, METH_O,
     "sample($self, size, /)\n--\n\n"
     "The size if it is at least the interval, else the interval for each point inside it."},
    {0},
};

static PyType_Slot SLOTS[] = {
    {Py_tp_new, (void *)sampler_new},
    {Py_tp_dealloc, (void *)sampler_dealloc},
    {Py_tp_repr, (void *)sampler_repr},
    {Py_tp_methods, METHODS},
    {Py_tp_doc, "Sampler(interval, seed=None)\n--\n\n"
                "Places sample points at random along a stream of sizes, an interval apart on\n"
                "average. The seed is an integer, or another Sampler, whose random stream this\n"
                "one then shares."},
    {0},
};

int add_sampler_type(PyObject *module)
{
    PyType_Spec spec = {"cperf.Sampler", sizeof(Sampler), 0, Py_TPFLAGS_DEFAULT, SLOTS};
    OWNED type = PyType_FromSpec(&spec);
    return PyModule_AddObjectRef(module, "Sampler", type);
}
