/* What the files of the extension module cperf._core share. Only they include Python.h. */
#pragma once

#include <pyconfig.h>

#define PY_SSIZE_T_CLEAN
#ifndef Py_GIL_DISABLED /* A free-threaded Python has no stable ABI. */
#define Py_LIMITED_API 0x030a0000
#endif
#include <Python.h>

#include "cperf.h"

/* Owns a reference, which may be NULL, until the end of its scope. */
#define OWNED __attribute__((cleanup(drop_reference))) PyObject *

static inline void drop_reference(PyObject **object)
{
    Py_XDECREF(*object);
}

#define AUTO_PYMEM __attribute__((cleanup(free_memory)))

static inline void free_memory(void *pointer)
{
    PyMem_Free(*(void **)pointer);
}

/* One call into the core, made without the GIL. Its hooks take the GIL back for a moment. */
typedef struct {
    cperf_hooks hooks;
    cperf_error error;
    PyThreadState *thread;
    PyObject *warnings; /* a list to append to */
    PyObject *progress; /* a callable, or None */
    PyObject *read;     /* a callable from a size to bytes, if the source is a stream */
} Call;

void call_begin(Call *call);
/* Takes the GIL back. Unless all went well, it returns false with an exception set. */
bool call_end(Call *call, bool succeeded);
/* A cperf_source's `read`, whose context is a Call. */
ptrdiff_t call_read(void *context, void *buffer, size_t size);
/* Always returns NULL. */
PyObject *raise_error(const cperf_error *error);

/* Text from the core: bytes that aren't UTF-8 become surrogates, and NULL becomes None. */
PyObject *text_object(const char *text);

/* Holds off garbage collections until the end of its scope, in which nothing made is garbage. */
#define PAUSED_COLLECTOR __attribute__((cleanup(resume_collector))) int was_on = PyGC_Disable()

static inline void resume_collector(const int *was_on)
{
    if (*was_on)
        PyGC_Enable();
}

/* A converter for "O&", from a capsule to a pointer. */
int to_profile(PyObject *capsule, void *result);

enum { MAX_COLUMNS = 32 };
/* A converter for "O&", from None or from a tuple of bytes and the format of their items. */
int to_column(PyObject *object, void *result);
/* The size of a tuple of at most MAX_COLUMNS; else -1, with an exception set. */
Py_ssize_t count_columns(PyObject *tuple);

typedef bool Converter(PyObject *object, void *result);

Converter to_u32;
Converter to_u64;
/* These two return the owner of the memory that they fill. `items` points to a pointer. */
PyObject *array_of(PyObject *tuple, Converter *convert, size_t item_size, void *items,
                   size_t *count);
PyObject *options_from(PyObject *dict, cperf_options *options);

/* The results, as plain objects. cperf/_core.pyi gives their shapes. */
PyObject *import_object(const cperf_tables *tables);
PyObject *tables_object(const cperf_tables *tables);
PyObject *row_facts_object(const cperf_tables *tables);
PyObject *counts_object(const cperf_count_table *counts);
PyObject *units_object(const cperf_tables *tables);
PyObject *instructions_object(const cperf_function *function);
PyObject *chains_object(const cperf_inline_chain *chains, size_t count);

PyObject *core_new_cache(PyObject *module, PyObject *nothing);
PyObject *core_read_rows(PyObject *module, PyObject *arguments);
PyObject *core_sum_rows(PyObject *module, PyObject *arguments);
PyObject *core_print_rows(PyObject *module, PyObject *arguments);
PyObject *core_group_stacks(PyObject *module, PyObject *arguments);
PyObject *core_namesake_numbers(PyObject *module, PyObject *functions);
PyObject *core_label(PyObject *module, PyObject *arguments);
PyObject *core_parent_name(PyObject *module, PyObject *name);
int add_sampler_type(PyObject *module);
