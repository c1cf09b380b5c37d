/* Summing rows by any of their columns. */
#include "tally/counts.h"

/* Splits each row's group by one more key. Groups are numbered as they come. */
static bool split_groups(Task *task, const cperf_key *key, uint32_t *groups, size_t count)
{
    CLEANUP(table_destroy) Table numbers = TABLE_OF(NumberEntry);
    for (size_t i = 0; i < count; i++) {
        uint64_t value = cperf_column_at(key->values, i);
        if (key->lookup.items) {
            if (value >= key->lookup.size)
                return fail(task, CPERF_ERROR_ARGUMENT, "a key's lookup table is too short");
            value = cperf_column_at(key->lookup, (size_t)value);
        }
        if (key->step)
            value = (value - key->origin) / key->step;
        NumberEntry *entry = table_insert(task, &numbers, key_of(value, groups[i]));
        TRY(entry);
        if (!entry->number)
            entry->number = numbers.size;
        groups[i] = (uint32_t)(entry->number - 1);
    }
    return task_poll(task);
}

bool cperf_sum_rows(const cperf_key *keys, size_t key_count, cperf_column periods,
                    cperf_count_table *sums, const cperf_hooks *hooks, cperf_error *error)
{
    Control control;
    Task task = task_begin(&control, hooks, error);
    if (periods.size >= UINT32_MAX)
        return fail_memory(&task);
    AUTO_FREE uint32_t *groups = allocate(&task, periods.size, sizeof *groups);
    TRY(groups);
    for (const cperf_key *key = keys; key < keys + key_count; key++) {
        if (key->values.size != periods.size)
            return fail(&task, CPERF_ERROR_ARGUMENT, "the columns differ in length");
        TRY(split_groups(&task, key, groups, periods.size));
    }
    for (size_t i = 0; i < periods.size; i++) {
        if (groups[i] == sums->size)
            TRY(vec_push(&task, sums, (cperf_count){.row = (uint32_t)i}));
        sums->items[groups[i]].samples++;
        sums->items[groups[i]].period += cperf_column_at(periods, i);
    }
    return true;
}
