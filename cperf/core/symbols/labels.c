#include "symbols/labels.h"

#include "base/table.h"

static int compare_places(const void *left, const void *right)
{
    const cperf_named *a = *(const cperf_named *const *)left;
    const cperf_named *b = *(const cperf_named *const *)right;
    int order = strcmp(a->binary_path, b->binary_path);
    order = order ? order : COMPARE(a->address, b->address);
    return order ? order : COMPARE(a, b);
}

static bool label_namesakes(Task *task, Arena *arena, const cperf_named *functions, size_t count,
                            const char **labels)
{
    CLEANUP(table_destroy) Table taken = TABLE_OF(StringEntry);
    AUTO_FREE VEC(const cperf_named *) namesakes = {0};
    CLEANUP(table_destroy) Table firsts = TABLE_OF(StringEntry);
    for (size_t i = 0; i < count; i++) {
        StringEntry *first = table_insert_string(task, &firsts, arena, functions[i].name);
        TRY(first);
        first->number = first->number ? first->number : i + 1;
        labels[i] = functions[i].name;
        if (first->number != i + 1)
            labels[i] = labels[first->number - 1] = NULL;
    }
    for (size_t i = 0; i < count; i++)
        TRY(labels[i] || vec_push(task, &namesakes, &functions[i]));
    if (!namesakes.size)
        return true;
    /* A label must not be another function's plain name either. */
    for (size_t i = 0; i < count; i++)
        TRY(!labels[i] || !strstr(labels[i], " (") ||
            table_unique_name(task, &taken, arena, labels[i], " #"));
    qsort((void *)namesakes.items, namesakes.size, sizeof(void *), compare_places);
    FOR_EACH (function, namesakes) {
        const char *label =
            arena_format(task, arena, "%s (%s)", (*function)->name, (*function)->binary_name);
        TRY(labels[*function - functions] = table_unique_name(task, &taken, arena, label, " #"));
    }
    return true;
}

const char **labels_make(Task *task, Arena *arena, const cperf_named *functions, size_t count)
{
    const char **labels = (const char **)arena_allocate(task, arena, count, sizeof *labels);
    return labels && label_namesakes(task, arena, functions, count, labels) ? labels : NULL;
}

bool cperf_label(const cperf_named *functions, size_t count,
                 bool (*take)(void *context, size_t index, const char *label), void *context,
                 cperf_error *error)
{
    Task task = {.error = error};
    CLEANUP(arena_destroy) Arena arena = {0};
    const char **labels = labels_make(&task, &arena, functions, count);
    TRY(labels);
    for (size_t i = 0; i < count; i++)
        TRY(labels[i] == functions[i].name || take(context, i, labels[i]) || fail_stopped(&task));
    return true;
}
