/* The core's results as dicts, lists and tuples. */
#include "binding.h"

typedef struct {
    const cperf_profile *profile;
    PyObject *event_names; /* a dict by index, so that all counts share their keys */
    PyObject *functions;   /* the list that stacks take theirs from */
    const void *items;     /* what a list is being made of */
    int collector_was_on;
} Maker;

typedef PyObject *MakeItem(const Maker *maker, size_t index);

#define MAKER(name, profile) __attribute__((cleanup(maker_end))) Maker name = maker_begin(profile)

/* Nothing made here is garbage, so collections would only waste time. */
static Maker maker_begin(const cperf_profile *profile)
{
    return (Maker){profile, PyDict_New(), .collector_was_on = PyGC_Disable()};
}

static void maker_end(Maker *maker)
{
    Py_XDECREF(maker->event_names);
    if (maker->collector_was_on)
        PyGC_Enable();
}

static PyObject *list_of(const Maker *outer, const void *items, size_t count, MakeItem *make)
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

static PyObject *counts_dict(const Maker *maker, cperf_counts counts, bool periods)
{
    OWNED dict = PyDict_New();
    for (size_t i = 0; dict && i < counts.size; i++) {
        uint64_t number = periods ? counts.items[i].period : counts.items[i].samples;
        PyObject *name = event_name(maker, counts.items[i].event);
        OWNED value = name ? PyLong_FromUnsignedLongLong(number) : NULL;
        if (!value || (number && PyDict_SetItem(dict, name, value) != 0))
            return NULL;
    }
    return Py_XNewRef(dict);
}

/* Two arguments for Py_BuildValue's "NN". */
#define SAMPLES_AND_PERIOD(maker, counts)                                                          \
    counts_dict(maker, counts, false), counts_dict(maker, counts, true)

/* The hottest loop of importPerf, so it does without Py_BuildValue. */
static PyObject *make_row(const Maker *maker, size_t index)
{
    const cperf_instruction *instruction = (const cperf_instruction *)maker->items + index;
    OWNED row = PyList_New(3);
    for (Py_ssize_t i = 0; row && i < 3; i++) {
        PyObject *item = i == 0   ? counts_dict(maker, instruction->counts, true)
                         : i == 1 ? PyLong_FromUnsignedLongLong(instruction->address)
                                  : text_object(instruction->text);
        if (!item)
            return NULL;
        PyList_SetItem(row, i, item);
    }
    return Py_XNewRef(row);
}

PyObject *hot_functions_object(const cperf_profile *profile)
{
    MAKER(maker, profile);
    size_t count;
    const cperf_hot_function *hot = cperf_hot_functions(profile, &count);
    OWNED functions = PyDict_New();
    for (size_t i = 0; functions && i < count; i++) {
        const cperf_function *function = hot[i].function;
        OWNED name = text_object(hot[i].name);
        OWNED entry = Py_BuildValue(
            "{sNsN}", "counters", counts_dict(&maker, function->counts, true), "data",
            list_of(&maker, function->instructions, function->instruction_count, make_row));
        if (!name || !entry || PyDict_SetItem(functions, name, entry) != 0)
            return NULL;
    }
    return Py_BuildValue("{sNsO}", "counters", counts_dict(&maker, cperf_totals(profile), true),
                         "functions", functions);
}

static PyObject *make_text(const Maker *maker, size_t index)
{
    return text_object(((const char *const *)maker->items)[index]);
}

static PyObject *make_binary(const Maker *maker, size_t index)
{
    const cperf_binary *binary = cperf_binary_at(maker->profile, index);
    return Py_BuildValue("(NNNNNN)", SAMPLES_AND_PERIOD(maker, binary->counts),
                         text_object(binary->name), text_object(binary->path),
                         text_object(binary->build_id), text_object(binary->problem));
}

static PyObject *make_function(const Maker *maker, size_t index)
{
    const cperf_function *function = cperf_function_at(maker->profile, index);
    return Py_BuildValue("(NNNnKKNN)", SAMPLES_AND_PERIOD(maker, function->counts),
                         text_object(function->name), (Py_ssize_t)function->binary,
                         (unsigned long long)function->address, (unsigned long long)function->size,
                         text_object(function->unit), text_object(function->symbol));
}

static PyObject *make_thread(const Maker *maker, size_t index)
{
    const cperf_thread *thread = (const cperf_thread *)maker->items + index;
    return Py_BuildValue("(NNiiN)", SAMPLES_AND_PERIOD(maker, thread->counts), thread->pid,
                         thread->tid, text_object(thread->comm));
}

PyObject *summary_object(const cperf_profile *profile)
{
    MAKER(maker, profile);
    cperf_machine machine = cperf_recorded_machine(profile);
    size_t thread_count;
    const cperf_thread *threads = cperf_threads(profile, &thread_count);
    return Py_BuildValue(
        "(NNKNN(NNNNN)NNN)", SAMPLES_AND_PERIOD(&maker, cperf_totals(profile)),
        (unsigned long long)cperf_lost(profile), PyBool_FromLong(cperf_is_partial(profile)),
        PyBool_FromLong(cperf_needs_unwinding(profile)),
        list_of(&maker, (const void *)machine.command, machine.command_size, make_text),
        text_object(machine.hostname), text_object(machine.arch), text_object(machine.os_release),
        text_object(machine.cpu), list_of(&maker, NULL, cperf_binary_count(profile), make_binary),
        list_of(&maker, NULL, cperf_function_count(profile), make_function),
        list_of(&maker, threads, thread_count, make_thread));
}

static PyObject *functions_of(const cperf_call *calls, size_t last, PyObject *functions)
{
    Py_ssize_t depth = 0;
    for (size_t at = last; at != SIZE_MAX; at = calls[at].caller)
        depth++;
    OWNED stack = PyTuple_New(depth);
    for (size_t at = last; stack && at != SIZE_MAX; at = calls[at].caller) {
        PyObject *function = PyList_GetItem(functions, (Py_ssize_t)calls[at].function);
        if (!function)
            return NULL;
        PyTuple_SetItem(stack, --depth, Py_NewRef(function));
    }
    return Py_XNewRef(stack);
}

static PyObject *make_stack(const Maker *maker, size_t index)
{
    const cperf_stack *stack = (const cperf_stack *)maker->items + index;
    return Py_BuildValue("(NNN)", SAMPLES_AND_PERIOD(maker, stack->counts),
                         functions_of(cperf_calls(maker->profile), stack->call, maker->functions));
}

PyObject *stacks_object(const cperf_profile *profile, PyObject *functions)
{
    MAKER(maker, profile);
    size_t count;
    const cperf_stack *stacks = cperf_stacks(profile, &count);
    maker.functions = functions;
    return list_of(&maker, stacks, count, make_stack);
}

static PyObject *make_instruction(const Maker *maker, size_t index)
{
    const cperf_instruction *instruction = (const cperf_instruction *)maker->items + index;
    return Py_BuildValue("(NNKN)", SAMPLES_AND_PERIOD(maker, instruction->counts),
                         (unsigned long long)instruction->address, text_object(instruction->text));
}

PyObject *instructions_object(const cperf_profile *profile, const cperf_instruction *instructions,
                              size_t count)
{
    MAKER(maker, profile);
    return list_of(&maker, instructions, count, make_instruction);
}

static PyObject *make_frame(const Maker *maker, size_t index)
{
    const cperf_frame *frame = (const cperf_frame *)maker->items + index;
    return Py_BuildValue("(NNI)", text_object(frame->function), text_object(frame->file),
                         frame->line);
}

static PyObject *make_chain(const Maker *maker, size_t index)
{
    const cperf_instruction *instruction = (const cperf_instruction *)maker->items + index;
    if (index && instruction->frames == instruction[-1].frames)
        return Py_NewRef(Py_None);
    return list_of(maker, instruction->frames, instruction->frame_count, make_frame);
}

PyObject *frames_object(const cperf_profile *profile, const cperf_instruction *instructions,
                        size_t count)
{
    MAKER(maker, profile);
    return list_of(&maker, instructions, count, make_chain);
}
