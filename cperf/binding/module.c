/* The functions of cperf._core. The package's Python code checks what users pass, and lets one
 * thread at a time change a profile. Rows that are finished never change, so any may read them. */
#include "binding.h"

static const char PROFILE[] = "cperf.profile";

static void destroy_profile(PyObject *capsule)
{
    cperf_destroy(PyCapsule_GetPointer(capsule, PROFILE));
    Py_XDECREF(PyCapsule_GetContext(capsule));
}

int to_profile(PyObject *capsule, void *result)
{
    *(cperf_profile **)result = PyCapsule_GetPointer(capsule, PROFILE);
    return !PyErr_Occurred();
}

static const cperf_tables *tables_of(PyObject *capsule)
{
    cperf_profile *profile;
    return to_profile(capsule, (void *)&profile) ? cperf_tables_of(profile) : NULL;
}

static bool is_below(size_t index, size_t count)
{
    if (index >= count)
        PyErr_SetString(PyExc_IndexError, "the profile has no such index");
    return index < count;
}

static bool choose_source(PyObject *object, Call *call, cperf_source *source)
{
    if (PyBytes_Check(object))
        return PyBytes_AsStringAndSize(object, (char **)&source->path, NULL) == 0;
    if (PyLong_Check(object))
        return (source->fd = PyObject_AsFileDescriptor(object)) >= 0;
    call->read = object;
    source->read = call_read;
    source->context = call;
    return true;
}

static PyObject *core_read(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *object;
    PyObject *dict;
    cperf_source source = {0};
    Call call = {0};
    if (!PyArg_ParseTuple(arguments, "OyO!O!O", &object, &source.name, &PyDict_Type, &dict,
                          &PyList_Type, &call.warnings, &call.progress) ||
        !choose_source(object, &call, &source))
        return NULL;
    cperf_options options = {0};
    OWNED kept = options_from(dict, &options);
    if (!kept)
        return NULL;
    /* With the GIL held, no Python thread changes the environment while it is copied. */
    cperf_profile *profile = cperf_create(&options, &call.error);
    OWNED capsule =
        profile ? PyCapsule_New(profile, PROFILE, destroy_profile) : raise_error(&call.error);
    if (!capsule) {
        cperf_destroy(profile);
        return NULL;
    }
    if (options.rows) /* They are filtered as they are read. */
        PyCapsule_SetContext(capsule, Py_NewRef(kept));
    call_begin(&call);
    bool is_read = cperf_read(profile, &source, &call.hooks, &call.error);
    return call_end(&call, is_read) ? Py_NewRef(capsule) : NULL;
}

static PyObject *core_tables(PyObject *module, PyObject *capsule)
{
    (void)module;
    const cperf_tables *tables = tables_of(capsule);
    return tables ? tables_object(tables) : NULL;
}

static PyObject *core_row_facts(PyObject *module, PyObject *capsule)
{
    (void)module;
    const cperf_tables *tables = tables_of(capsule);
    return tables ? row_facts_object(tables) : NULL;
}

static PyObject *core_imported(PyObject *module, PyObject *capsule)
{
    (void)module;
    const cperf_tables *tables = tables_of(capsule);
    return tables ? import_object(tables) : NULL;
}

static PyObject *core_disassemble(PyObject *module, PyObject *arguments)
{
    (void)module;
    cperf_profile *profile;
    PyObject *tuple;
    Call call = {0};
    if (!PyArg_ParseTuple(arguments, "O&OO!O", to_profile, &profile, &tuple, &PyList_Type,
                          &call.warnings, &call.progress))
        return NULL;
    uint32_t *indexes;
    size_t count;
    OWNED array = array_of(tuple, to_u32, sizeof *indexes, (void *)&indexes, &count);
    if (!array)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (!is_below(indexes[i], cperf_tables_of(profile)->functions.size))
            return NULL;
    call_begin(&call);
    bool is_listed = cperf_list(profile, indexes, count, &call.hooks, &call.error);
    return call_end(&call, is_listed) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *core_instructions(PyObject *module, PyObject *arguments)
{
    (void)module;
    cperf_profile *profile;
    unsigned function;
    if (!PyArg_ParseTuple(arguments, "O&I", to_profile, &profile, &function) ||
        !is_below(function, cperf_tables_of(profile)->functions.size))
        return NULL;
    return instructions_object(&cperf_tables_of(profile)->functions.items[function]);
}

static PyObject *core_units(PyObject *module, PyObject *capsule)
{
    (void)module;
    cperf_profile *profile;
    Call call = {.progress = Py_None};
    if (!to_profile(capsule, (void *)&profile))
        return NULL;
    call_begin(&call);
    bool is_found = cperf_find_units(profile, &call.hooks, &call.error);
    return call_end(&call, is_found) ? units_object(cperf_tables_of(profile)) : NULL;
}

static PyObject *core_lines(PyObject *module, PyObject *arguments)
{
    (void)module;
    cperf_profile *profile;
    unsigned binary;
    PyObject *tuple;
    Call call = {0};
    if (!PyArg_ParseTuple(arguments, "O&IOO!O", to_profile, &profile, &binary, &tuple, &PyList_Type,
                          &call.warnings, &call.progress) ||
        !is_below(binary, cperf_tables_of(profile)->binaries.size))
        return NULL;
    uint64_t *addresses;
    size_t count;
    OWNED array = array_of(tuple, to_u64, sizeof *addresses, (void *)&addresses, &count);
    if (!array)
        return NULL;
    AUTO_PYMEM cperf_inline_chain *chains = PyMem_Calloc(count + 1, sizeof *chains);
    if (!chains)
        return PyErr_NoMemory();
    call_begin(&call);
    bool is_found =
        cperf_find_lines(profile, binary, addresses, count, chains, &call.hooks, &call.error);
    return call_end(&call, is_found) ? chains_object(chains, count) : NULL;
}

static PyObject *parts_object(const cperf_files *files)
{
    OWNED parts = PyList_New(0);
    for (size_t i = 0; parts && i < files->part_count; i++) {
        OWNED part = Py_BuildValue("(NN)", text_object(files->parts[i].path),
                                   text_object(files->parts[i].place));
        if (!part || PyList_Append(parts, part) != 0)
            return NULL;
    }
    return Py_XNewRef(parts);
}

static PyObject *core_files(PyObject *module, PyObject *arguments)
{
    (void)module;
    cperf_profile *profile;
    unsigned binary;
    Call call = {0};
    if (!PyArg_ParseTuple(arguments, "O&IO!O", to_profile, &profile, &binary, &PyList_Type,
                          &call.warnings, &call.progress) ||
        !is_below(binary, cperf_tables_of(profile)->binaries.size))
        return NULL;
    cperf_files files;
    call_begin(&call);
    if (!call_end(&call, cperf_find_files(profile, binary, &files, &call.hooks, &call.error)))
        return NULL;
    PyObject *file = files.bytes ? PyBytes_FromStringAndSize(files.bytes, (Py_ssize_t)files.size)
                                 : text_object(files.main);
    /* clang-format off */
    return Py_BuildValue("{sN sN sN sN sN sN}",
        "main", file,
        "debug", text_object(files.debug),
        "is_symbol_list", PyBool_FromLong(files.is_symbol_list),
        "has_recorded_id", PyBool_FromLong(files.has_recorded_id),
        "place", text_object(files.place),
        "parts", parts_object(&files));
    /* clang-format on */
}

static PyObject *core_fetch_source(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *build_id;
    const char *source;
    Call call = {0};
    if (!PyArg_ParseTuple(arguments, "syO!O", &build_id, &source, &PyList_Type, &call.warnings,
                          &call.progress))
        return NULL;
    char path[4096];
    call_begin(&call);
    bool is_done = cperf_fetch_source(build_id, source, path, &call.hooks, &call.error);
    return call_end(&call, is_done) ? text_object(*path ? path : NULL) : NULL;
}

static PyMethodDef METHODS[] = {
    {"new_cache", core_new_cache, METH_NOARGS, NULL},
    {"read", core_read, METH_VARARGS, NULL},
    {"tables", core_tables, METH_O, NULL},
    {"imported", core_imported, METH_O, NULL},
    {"disassemble", core_disassemble, METH_VARARGS, NULL},
    {"instructions", core_instructions, METH_VARARGS, NULL},
    {"units", core_units, METH_O, NULL},
    {"lines", core_lines, METH_VARARGS, NULL},
    {"files", core_files, METH_VARARGS, NULL},
    {"fetch_source", core_fetch_source, METH_VARARGS, NULL},
    {"read_rows", core_read_rows, METH_VARARGS, NULL},
    {"sum_rows", core_sum_rows, METH_VARARGS, NULL},
    {"print_rows", core_print_rows, METH_VARARGS, NULL},
    {"row_facts", core_row_facts, METH_O, NULL},
    {"group_stacks", core_group_stacks, METH_VARARGS, NULL},
    {"namesake_numbers", core_namesake_numbers, METH_O, NULL},
    {"label", core_label, METH_VARARGS, NULL},
    {"parent_name", core_parent_name, METH_O, NULL},
    {0},
};

static int add_hot_share(PyObject *module)
{
    OWNED share = PyFloat_FromDouble(CPERF_HOT_SHARE);
    return PyModule_AddObjectRef(module, "HOT_SHARE", share);
}

static PyModuleDef_Slot SLOTS[] = {
    {Py_mod_exec, (void *)add_sampler_type},
    {Py_mod_exec, (void *)add_hot_share},
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0},
};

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
