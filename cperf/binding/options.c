/* From a dict of options, and from tuples, to what the core takes. */
#include "binding.h"

static const char CACHE[] = "cperf.cache";

static void destroy_cache(PyObject *capsule)
{
    cperf_cache_destroy(PyCapsule_GetPointer(capsule, CACHE));
}

PyObject *core_new_cache(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    cperf_error error;
    cperf_cache *cache = cperf_cache_create(&error);
    PyObject *capsule = cache ? PyCapsule_New(cache, CACHE, destroy_cache) : raise_error(&error);
    if (!capsule)
        cperf_cache_destroy(cache);
    return capsule;
}

static bool to_cache(PyObject *capsule, void *result)
{
    return (*(cperf_cache **)result = PyCapsule_GetPointer(capsule, CACHE));
}

static bool to_string(PyObject *bytes, void *result)
{
    return PyBytes_AsStringAndSize(bytes, (char **)result, NULL) == 0;
}

static bool to_flag(PyObject *object, void *result)
{
    *(bool *)result = PyObject_IsTrue(object) > 0;
    return !PyErr_Occurred();
}

static bool to_scope(PyObject *is_hot_code, void *result)
{
    *(cperf_scope *)result = is_hot_code == Py_True ? CPERF_HOT_CODE : (cperf_scope){0};
    return true;
}

bool to_u32(PyObject *number, void *result)
{
    *(uint32_t *)result = (uint32_t)PyLong_AsUnsignedLongMask(number);
    return !PyErr_Occurred();
}

bool to_u64(PyObject *number, void *result)
{
    *(uint64_t *)result = PyLong_AsUnsignedLongLong(number);
    return !PyErr_Occurred();
}

PyObject *array_of(PyObject *tuple, Converter *convert, size_t item_size, void *items,
                   size_t *count)
{
    Py_ssize_t size = PyTuple_Size(tuple);
    OWNED memory =
        size < 0 ? NULL : PyByteArray_FromStringAndSize(NULL, (size + 1) * (Py_ssize_t)item_size);
    if (!memory)
        return NULL;
    char *bytes = PyByteArray_AsString(memory);
    for (Py_ssize_t i = 0; i < size; i++)
        if (!convert(PyTuple_GetItem(tuple, i), bytes + (size_t)i * item_size))
            return NULL;
    memcpy(items, (void *)&bytes, sizeof bytes);
    *count = (size_t)size;
    return Py_NewRef(memory);
}

/* One with an `item_size` is a tuple. */
static const struct {
    const char *name;
    Converter *convert;
    size_t offset;
    size_t item_size;
    size_t count_offset;
} OPTIONS[] = {
#define AT(member) offsetof(cperf_options, member)
    {"hot_code", to_scope, .offset = AT(scope)},
    {"root", to_string, .offset = AT(root)},
    {"nm", to_string, .offset = AT(nm)},
    {"objdump", to_string, .offset = AT(objdump)},
    {"vmlinux", to_string, .offset = AT(vmlinux)},
    {"kallsyms", to_string, .offset = AT(kallsyms)},
    {"debuginfod", to_flag, .offset = AT(debuginfod)},
    {"debug_dirs", to_string, AT(debug_dirs), sizeof(char *), AT(debug_dir_count)},
    {"pids", to_u32, AT(filter.pids), sizeof(uint32_t), AT(filter.pid_count)},
    {"tids", to_u32, AT(filter.tids), sizeof(uint32_t), AT(filter.tid_count)},
    {"comms", to_string, AT(filter.comms), sizeof(char *), AT(filter.comm_count)},
    {"cpus", to_u32, AT(filter.cpus), sizeof(uint32_t), AT(filter.cpu_count)},
    {"binaries", to_string, AT(filter.binaries), sizeof(char *), AT(filter.binary_count)},
    {"by_time", to_flag, .offset = AT(filter.by_time)},
    {"start", to_u64, .offset = AT(filter.start)},
    {"end", to_u64, .offset = AT(filter.end)},
    {"cache", to_cache, .offset = AT(cache)},
    {"shares_tools", to_flag, .offset = AT(shares_tools)},
    {"stacks", to_flag, .offset = AT(stacks)},
    {"stacks_by_period", to_flag, .offset = AT(stacks_by_period)},
    {"stacks_by_thread", to_flag, .offset = AT(stacks_by_thread)},
    {"rows", to_flag, .offset = AT(rows)},
    {"hides_kernel", to_flag, .offset = AT(hides_kernel)},
    {"branches", to_flag, .offset = AT(branches)},
    {"mangled", to_flag, .offset = AT(mangled)},
    {"partial", to_flag, .offset = AT(partial)},
};

PyObject *options_from(PyObject *dict, cperf_options *options)
{
    OWNED kept = PyDict_Values(dict);
    for (size_t i = 0; kept && i < sizeof OPTIONS / sizeof *OPTIONS; i++) {
        PyObject *value = PyDict_GetItemString(dict, OPTIONS[i].name);
        char *member = (char *)options + OPTIONS[i].offset;
        if (!value || value == Py_None)
            continue;
        if (!OPTIONS[i].item_size) {
            if (!OPTIONS[i].convert(value, member))
                return NULL;
            continue;
        }
        size_t *count = (size_t *)((char *)options + OPTIONS[i].count_offset);
        OWNED array = array_of(value, OPTIONS[i].convert, OPTIONS[i].item_size, member, count);
        if (!array || PyList_Append(kept, array) != 0)
            return NULL;
    }
    return Py_XNewRef(kept);
}
