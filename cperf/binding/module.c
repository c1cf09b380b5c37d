/* The functions of cperf._core. The package's Python code checks what users pass, and lets one
 * thread at a time change a profile. Rows that are finished never change, so any may read them. */
#include "binding.h"

static const char PROFILE[] = "cperf.profile";
static const char CACHE[] = "cperf.cache";

static void destroy_profile(PyObject *capsule)
{
    cperf_destroy(PyCapsule_GetPointer(capsule, PROFILE));
}

static void destroy_cache(PyObject *capsule)
{
    cperf_cache_destroy(PyCapsule_GetPointer(capsule, CACHE));
}

/* Converters for "O&". */

static int to_profile(PyObject *capsule, void *result)
{
    *(cperf_profile **)result = PyCapsule_GetPointer(capsule, PROFILE);
    return !PyErr_Occurred();
}

static int to_cache(PyObject *capsule, void *result)
{
    *(cperf_cache **)result = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, CACHE);
    return !PyErr_Occurred();
}

static int to_string(PyObject *bytes, void *result)
{
    *(char **)result = NULL;
    return bytes == Py_None || PyBytes_AsStringAndSize(bytes, (char **)result, NULL) == 0;
}

static int to_id(PyObject *number, void *result)
{
    *(uint32_t *)result = (uint32_t)PyLong_AsUnsignedLongMask(number);
    return !PyErr_Occurred();
}

static int to_index(PyObject *number, void *result)
{
    *(size_t *)result = PyLong_AsSize_t(number);
    return !PyErr_Occurred();
}

/* Converts each item of a tuple, unless an exception is already set. */
static void *array_of(PyObject *tuple, int (*convert)(PyObject *, void *), size_t item_size,
                      size_t *count)
{
    Py_ssize_t size = PyErr_Occurred() ? -1 : PyTuple_Size(tuple);
    if (size < 0)
        return NULL;
    *count = (size_t)size;
    char *items = PyMem_Calloc(*count + 1, item_size);
    if (!items)
        return PyErr_NoMemory();
    for (size_t i = 0;
         i < *count && convert(PyTuple_GetItem(tuple, (Py_ssize_t)i), items + i * item_size); i++) {
    }
    return items;
}

static bool is_below(size_t index, size_t count)
{
    if (index >= count)
        PyErr_SetString(PyExc_IndexError, "the profile has no such index");
    return index < count;
}

static PyObject *core_new_cache(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    cperf_error error;
    cperf_cache *cache = cperf_cache_create(&error);
    PyObject *capsule = cache ? PyCapsule_New(cache, CACHE, destroy_cache) : raise_error(&error);
    if (!capsule)
        cperf_cache_destroy(cache);
    return capsule;
}

static bool choose_source(PyObject *object, Call *call, cperf_source *source)
{
    if (PyBytes_Check(object))
        return to_string(object, (void *)&source->path);
    if (PyLong_Check(object))
        return (source->fd = PyObject_AsFileDescriptor(object)) >= 0;
    call->read = object;
    source->read = call_read;
    source->context = call;
    return true;
}

static PyObject *core_read(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    (void)module;
    static char *names[] = {"source",
                            "name",
                            "warnings",
                            "progress",
                            "root",
                            "nm",
                            "objdump",
                            "vmlinux",
                            "kallsyms",
                            "cache",
                            "debug_dirs",
                            "pids",
                            "tids",
                            "comms",
                            "by_time",
                            "start",
                            "end",
                            "stacks",
                            "partial",
                            "hot_only",
                            "mangled",
                            "stacks_by_period",
                            "shares_tools",
                            "blank_rows",
                            NULL};
    OWNED empty = PyTuple_New(0);
    PyObject *object;
    PyObject *lists[] = {empty, empty, empty, empty};
    cperf_options options = {0};
    cperf_source source = {0};
    Call call = {.progress = Py_None};
    unsigned long long times[2] = {0};
    struct {
        int by_time, stacks, partial, hot_only, mangled, stacks_by_period, shares_tools;
    } flags = {0};
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "OyO!|$OO&O&O&O&O&O&OOOOpKKppppppO!", names, &object, &source.name,
            &PyList_Type, &call.warnings, &call.progress, to_string, &options.root, to_string,
            &options.nm, to_string, &options.objdump, to_string, &options.vmlinux, to_string,
            &options.kallsyms, to_cache, &options.cache, &lists[0], &lists[1], &lists[2], &lists[3],
            &flags.by_time, &times[0], &times[1], &flags.stacks, &flags.partial, &flags.hot_only,
            &flags.mangled, &flags.stacks_by_period, &flags.shares_tools, &PyList_Type,
            &call.rows) ||
        !choose_source(object, &call, &source))
        return NULL;
    cperf_filter *filter = &options.filter;
    *filter = (cperf_filter){.by_time = flags.by_time, .start = times[0], .end = times[1]};
    options.stacks = flags.stacks;
    options.partial = flags.partial;
    options.hot_only = flags.hot_only;
    options.shares_tools = flags.shares_tools;
    options.mangled = flags.mangled;
    options.stacks_by_period = flags.stacks_by_period;
    AUTO_PYMEM void *debug_dirs =
        array_of(lists[0], to_string, sizeof(char *), &options.debug_dir_count);
    AUTO_PYMEM void *pids = array_of(lists[1], to_id, sizeof(uint32_t), &filter->pid_count);
    AUTO_PYMEM void *tids = array_of(lists[2], to_id, sizeof(uint32_t), &filter->tid_count);
    AUTO_PYMEM void *comms = array_of(lists[3], to_string, sizeof(char *), &filter->comm_count);
    if (PyErr_Occurred())
        return NULL;
    options.debug_dirs = (const char *const *)debug_dirs;
    filter->pids = pids;
    filter->tids = tids;
    filter->comms = (const char *const *)comms;

    /* With the GIL held, no Python thread changes the environment while it is copied. */
    cperf_profile *profile = cperf_create(&options, &call.error);
    OWNED capsule =
        profile ? PyCapsule_New(profile, PROFILE, destroy_profile) : raise_error(&call.error);
    if (!capsule) {
        cperf_destroy(profile);
        return NULL;
    }
    call_begin(&call);
    return call_end(&call, cperf_read(profile, &source, &call.hooks, &call.error))
               ? Py_NewRef(capsule)
               : NULL;
}

/* Makes listings, or with a last argument, finds the source lines of hits or of instructions. */
static PyObject *core_prepare(PyObject *module, PyObject *arguments)
{
    (void)module;
    cperf_profile *profile;
    PyObject *tuple;
    int of_hits = -1;
    Call call = {0};
    if (!PyArg_ParseTuple(arguments, "O&OO!O|p", to_profile, &profile, &tuple, &PyList_Type,
                          &call.warnings, &call.progress, &of_hits))
        return NULL;
    size_t count = 0;
    AUTO_PYMEM size_t *indexes = array_of(tuple, to_index, sizeof(size_t), &count);
    for (size_t i = 0; !PyErr_Occurred() && i < count; i++)
        is_below(indexes[i], cperf_function_count(profile));
    if (PyErr_Occurred())
        return NULL;
    call_begin(&call);
    bool succeeded = of_hits < 0 ? cperf_list(profile, indexes, count, &call.hooks, &call.error)
                                 : cperf_find_sources(profile, indexes, count, of_hits, &call.hooks,
                                                      &call.error);
    return call_end(&call, succeeded) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *core_hot_functions(PyObject *module, PyObject *arguments)
{
    (void)module;
    cperf_profile *profile;
    PyObject *blank_rows = NULL;
    return PyArg_ParseTuple(arguments, "O&|O!", to_profile, &profile, &PyList_Type, &blank_rows)
               ? hot_functions_object(profile, blank_rows)
               : NULL;
}

static PyObject *core_summary(PyObject *module, PyObject *capsule)
{
    (void)module;
    cperf_profile *profile;
    return to_profile(capsule, (void *)&profile) ? summary_object(profile) : NULL;
}

static PyObject *core_stacks(PyObject *module, PyObject *arguments)
{
    (void)module;
    cperf_profile *profile;
    PyObject *functions;
    return PyArg_ParseTuple(arguments, "O&O", to_profile, &profile, &functions)
               ? stacks_object(profile, functions)
               : NULL;
}

/* Takes a profile, a function's index, and whether to show its hits or else its instructions. */
static PyObject *show_rows(PyObject *arguments,
                           PyObject *show(const cperf_profile *, const cperf_instruction *, size_t))
{
    cperf_profile *profile;
    size_t index;
    int of_hits;
    if (!PyArg_ParseTuple(arguments, "O&O&p", to_profile, &profile, to_index, &index, &of_hits) ||
        !is_below(index, cperf_function_count(profile)))
        return NULL;
    const cperf_function *function = cperf_function_at(profile, index);
    return of_hits ? show(profile, function->hits, function->hit_count)
                   : show(profile, function->instructions, function->instruction_count);
}

static PyObject *core_instructions(PyObject *module, PyObject *arguments)
{
    (void)module;
    return show_rows(arguments, instructions_object);
}

static PyObject *core_frames(PyObject *module, PyObject *arguments)
{
    (void)module;
    return show_rows(arguments, frames_object);
}

static PyObject *core_files(PyObject *module, PyObject *arguments)
{
    (void)module;
    cperf_profile *profile;
    size_t binary;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_profile, &profile, to_index, &binary) ||
        !is_below(binary, cperf_binary_count(profile)))
        return NULL;
    cperf_files files;
    cperf_error error;
    if (!cperf_find_files(profile, binary, &files, NULL, &error))
        return raise_error(&error);
    return Py_BuildValue(
        "(NNNN)",
        files.bytes ? PyBytes_FromStringAndSize(files.bytes, (Py_ssize_t)files.size)
                    : text_object(files.main),
        text_object(files.debug), PyBool_FromLong(files.has_recorded_id), text_object(files.place));
}

static PyMethodDef METHODS[] = {
    {"new_cache", core_new_cache, METH_NOARGS, NULL},
    {"read", (PyCFunction)(void (*)(void))core_read, METH_VARARGS | METH_KEYWORDS, NULL},
    {"make_listings", core_prepare, METH_VARARGS, NULL},
    {"find_sources", core_prepare, METH_VARARGS, NULL},
    {"hot_functions", core_hot_functions, METH_VARARGS, NULL},
    {"labels", core_labels, METH_O, NULL},
    {"summary", core_summary, METH_O, NULL},
    {"stacks", core_stacks, METH_VARARGS, NULL},
    {"instructions", core_instructions, METH_VARARGS, NULL},
    {"files", core_files, METH_VARARGS, NULL},
    {"frames", core_frames, METH_VARARGS, NULL},
    {0},
};

static int add_hot_share(PyObject *module)
{
    OWNED share = PyFloat_FromDouble(CPERF_HOT_SHARE);
    return PyModule_AddObjectRef(module, "HOT_SHARE", share);
}

static PyModuleDef_Slot SLOTS[] = {
    {Py_mod_exec, (void *)add_sampler_type}, {Py_mod_exec, (void *)add_hot_share}, {0}};

static PyModuleDef MODULE = {
    PyModuleDef_HEAD_INIT,
    .m_name = "cperf._core",
    .m_doc = "cperf's C core. Use it through the package.",
    .m_methods = METHODS,
    .m_slots = SLOTS,
};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    return PyModuleDef_Init(&MODULE);
}
