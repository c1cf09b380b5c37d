/* Labels, which tell apart functions that share a name. */
#include "base/table.h"

#include <inttypes.h>

char *cperf_label(const char *name, const char *qualifier, uint32_t number)
{
    char suffix[16] = "";
    if (number > 1)
        snprintf(suffix, sizeof suffix, " #%" PRIu32, number);
    char *label;
    int length = qualifier ? asprintf(&label, "%s (%s)%s", name, qualifier, suffix)
                           : asprintf(&label, "%s%s", name, suffix);
    return length < 0 ? NULL : label;
}

static int compare_places(const void *left, const void *right)
{
    const cperf_namesake *a = *(const cperf_namesake *const *)left;
    const cperf_namesake *b = *(const cperf_namesake *const *)right;
    int order = strcmp(a->binary_path, b->binary_path);
    order = order ? order : COMPARE(a->address, b->address);
    return order ? order : COMPARE(a, b);
}

bool cperf_number_namesakes(cperf_namesake *functions, size_t count, cperf_error *error)
{
    Task *task = &(Task){.error = error};
    CLEANUP(arena_destroy) Arena arena = {0};
    CLEANUP(table_destroy) Table uses = TABLE_OF(StringEntry);
    for (size_t i = 0; i < count; i++) {
        StringEntry *name = table_insert_string(task, &uses, &arena, functions[i].name);
        TRY(name);
        name->number++;
    }
    AUTO_FREE VEC(cperf_namesake *) namesakes = {0};
    for (size_t i = 0; i < count; i++) {
        const StringEntry *name = table_insert_string(task, &uses, &arena, functions[i].name);
        TRY(name);
        functions[i].number = 0;
        if (name->number > 1)
            TRY(vec_push(task, &namesakes, &functions[i]));
    }
    if (namesakes.size)
        qsort((void *)namesakes.items, namesakes.size, sizeof(void *), compare_places);
    /* Labels are counted in the same table, so that none is another function's plain name. */
    FOR_EACH (function, namesakes) {
        AUTO_FREE char *first = cperf_label((*function)->name, (*function)->binary_name, 1);
        if (!first)
            return fail_memory(task);
        StringEntry *label = table_insert_string(task, &uses, &arena, first);
        TRY(label);
        (*function)->number = (uint32_t)++label->number;
    }
    return true;
}
