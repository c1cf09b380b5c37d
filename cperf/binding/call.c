/* Calls into the core: the GIL, Ctrl-C, callbacks and errors. */
#include "binding.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

PyObject *text_object(const char *text)
{
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape")
                : Py_NewRef(Py_None);
}

PyObject *raise_error(const cperf_error *error)
{
    static const char *const CLASSES[] = {
        [CPERF_ERROR_ARGUMENT] = "UsageError",
        [CPERF_ERROR_FORMAT] = "FormatError",
        [CPERF_ERROR_TOOL] = "ToolError",
        [CPERF_ERROR_STOPPED] = "Error",
    };
    if (error->kind == CPERF_ERROR_MEMORY)
        return PyErr_NoMemory();
    OWNED message = text_object(error->message);
    OWNED errors = message ? PyImport_ImportModule("cperf.errors") : NULL;
    if (!errors)
        return NULL;
    OWNED exception = NULL;
    if (error->kind == CPERF_ERROR_SYSTEM)
        exception = PyObject_CallFunction(PyExc_OSError, "iON", error->system_error, message,
                                          text_object(*error->path ? error->path : NULL));
    else if (error->kind == CPERF_ERROR_FORMAT)
        exception = PyObject_CallMethod(errors, CLASSES[error->kind], "OK", message,
                                        (unsigned long long)error->offset);
    else
        exception = PyObject_CallMethod(errors, CLASSES[error->kind], "(O)", message);
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    return NULL;
}

static void wait_for_exit(void *nothing)
{
    (void)nothing;
    for (;;)
        pause();
}

/* As Python exits, versions before 3.14 end any daemon thread that asks for the GIL. The core's
 * workers use this thread's stack, so it must stay. */
#define UNLESS_PYTHON_EXITS(statement)                                                             \
    pthread_cleanup_push(wait_for_exit, NULL);                                                     \
    statement;                                                                                     \
    pthread_cleanup_pop(0)

/* An exception from a hook stays set, and call_end finds it. */

static bool call_progress(Call *call, const char *stage, unsigned long long done,
                          unsigned long long total)
{
    PyEval_RestoreThread(call->thread);
    if (!PyErr_Occurred() && PyErr_CheckSignals() == 0 && call->progress != Py_None)
        Py_XDECREF(PyObject_CallFunction(call->progress, "sKK", stage, done, total));
    bool goes_on = !PyErr_Occurred();
    call->thread = PyEval_SaveThread();
    return goes_on;
}

static bool report_progress(void *call, const char *stage, uint64_t done, uint64_t total)
{
    volatile bool goes_on = false;
    UNLESS_PYTHON_EXITS(goes_on = call_progress(call, stage, done, total));
    return goes_on;
}

static void add_warning(void *context, const char *message)
{
    Call *call = context;
    UNLESS_PYTHON_EXITS(PyEval_RestoreThread(call->thread));
    PyObject *text = PyErr_Occurred() ? NULL : text_object(message);
    if (text)
        PyList_Append(call->warnings, text);
    Py_XDECREF(text);
    call->thread = PyEval_SaveThread();
}

static ptrdiff_t read_bytes(PyObject *read, void *buffer, size_t size)
{
    OWNED chunk = PyObject_CallFunction(read, "n", (Py_ssize_t)size);
    char *bytes;
    Py_ssize_t got;
    if (!chunk || PyBytes_AsStringAndSize(chunk, &bytes, &got) != 0)
        return -1;
    if ((size_t)got > size) {
        PyErr_SetString(PyExc_ValueError,
                        "the stream's read() returned more than it was asked for");
        return -1;
    }
    memcpy(buffer, bytes, (size_t)got);
    return got;
}

ptrdiff_t call_read(void *context, void *buffer, size_t size)
{
    Call *call = context;
    PyEval_RestoreThread(call->thread);
    ptrdiff_t got = read_bytes(call->read, buffer, size);
    call->thread = PyEval_SaveThread();
    return got;
}

void call_begin(Call *call)
{
    call->hooks = (cperf_hooks){report_progress, add_warning, .context = call};
    call->thread = PyEval_SaveThread();
}

bool call_end(Call *call, bool succeeded)
{
    PyEval_RestoreThread(call->thread);
    if (!succeeded && !PyErr_Occurred())
        raise_error(&call->error);
    return !PyErr_Occurred();
}
