/* The core's results as the tuples that the package makes its objects from. */
#include "maker.h"

/* Two arguments for Py_BuildValue's "NN". */
#define SAMPLES_AND_PERIOD(maker, counts)                                                          \
    counts_dict(maker, counts, false), counts_dict(maker, counts, true)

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
                         functions_of(cperf_calls(maker->profile), stack->call, maker->context));
}

PyObject *stacks_object(const cperf_profile *profile, PyObject *functions)
{
    MAKER(maker, profile);
    size_t count;
    const cperf_stack *stacks = cperf_stacks(profile, &count);
    maker.context = functions;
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
