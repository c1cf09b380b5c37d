/* What the files of the extension module cperf._core share. Only they include Python.h. */
#pragma once

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030a0000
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
    PyObject *rows;     /* NULL, or a list to append blank rows to */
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

/* The results, as plain objects. cperf/_core.pyi gives their shapes. */
PyObject *hot_functions_object(const cperf_profile *profile, PyObject *blank_rows);
PyObject *summary_object(const cperf_profile *profile);
PyObject *stacks_object(const cperf_profile *profile, PyObject *functions);
PyObject *instructions_object(const cperf_profile *profile, const cperf_instruction *instructions,
                              size_t count);
PyObject *frames_object(const cperf_profile *profile, const cperf_instruction *instructions,
                        size_t count);

/* Appends rows for hot_functions_object to fill in. Making them is half of its work, and can be
 * done before their contents are known. */
bool add_blank_rows(PyObject *rows, size_t count);

PyObject *core_labels(PyObject *module, PyObject *functions);
int add_sampler_type(PyObject *module);
