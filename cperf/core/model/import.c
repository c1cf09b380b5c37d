/* The shape of importPerf's result:
 *
 *   {"counters": PERIODS, "functions": {LABEL: {"counters": PERIODS, "data": [ROW, ...]}}}
 *
 * where PERIODS is {EVENT: PERIOD}, and ROW is [PERIODS, ADDRESS, TEXT]. */
#include "tally/counts.h"

typedef struct {
    Task *task;
    const cperf_tables *tables;
    const cperf_writer *writer;
    const cperf_count *next; /* the first of the locations' counts that has not been used */
    Sum sum;
} Importer;

#define WRITE(importer, what, ...)                                                                 \
    ((importer)->writer->what((importer)->writer->context, ##__VA_ARGS__) ||                       \
     fail_stopped((importer)->task))

static bool write_periods(const Importer *importer, cperf_counts counts)
{
    TRY(WRITE(importer, open_dict));
    FOR_EACH (count, counts)
        if (count->period)
            TRY(WRITE(importer, text, importer->tables->events.items[count->event]) &&
                WRITE(importer, number, count->period));
    return WRITE(importer, close);
}

/* Sums the counts of a function's locations up to an address, and passes those of earlier ones. */
static bool sum_up_to(Importer *importer, uint32_t function, uint64_t last_address)
{
    const cperf_count_table *counts = &importer->tables->location_counts;
    importer->sum.size = 0;
    for (; importer->next != counts->items + counts->size; importer->next++) {
        const cperf_location *location = &importer->tables->locations.items[importer->next->row];
        if (location->function < function)
            continue;
        if (location->function > function || location->address > last_address)
            break;
        TRY(sum_add(importer->task, &importer->sum, *importer->next));
    }
    return true;
}

/* A sample belongs to the last instruction that starts at or before it. */
static bool write_function(Importer *importer, uint32_t number)
{
    const cperf_function *function = &importer->tables->functions.items[number];
    size_t count = function->instruction_count;
    TRY(WRITE(importer, open_dict) && WRITE(importer, text, "counters"));
    TRY(write_periods(importer, function->counts));
    TRY(WRITE(importer, text, "data") && WRITE(importer, open_list, count));
    for (size_t i = 0; i < count; i++) {
        const cperf_instruction *instruction = &function->instructions[i];
        TRY(sum_up_to(importer, number, i + 1 < count ? instruction[1].address - 1 : UINT64_MAX));
        TRY(WRITE(importer, open_list, 3) && write_periods(importer, sum_counts(&importer->sum)));
        TRY(WRITE(importer, number, instruction->address) &&
            WRITE(importer, text, instruction->text) && WRITE(importer, close));
    }
    TRY(WRITE(importer, close));
    return WRITE(importer, close);
}

static bool write_functions(Importer *importer)
{
    const cperf_tables *tables = importer->tables;
    AUTO_FREE VEC(cperf_namesake) listed = {0};
    FOR_EACH (function, tables->functions) {
        const cperf_binary *binary = &tables->binaries.items[function->binary];
        if (function->instructions)
            TRY(vec_push(importer->task, &listed,
                         (cperf_namesake){function->name, binary->name, binary->path,
                                          .address = function->address}));
    }
    TRY(cperf_number_namesakes(listed.items, listed.size, importer->task->error));
    uint32_t number = 0;
    FOR_EACH (named, listed) {
        while (!tables->functions.items[number].instructions)
            number++;
        AUTO_FREE char *label =
            cperf_label(named->name, named->number ? named->binary_name : NULL, named->number);
        if (!label)
            return fail_memory(importer->task);
        TRY(WRITE(importer, text, label) && write_function(importer, number++));
    }
    return true;
}

static void importer_destroy(Importer *importer)
{
    free(importer->sum.items);
}

bool cperf_write_import(const cperf_tables *tables, const cperf_writer *writer, cperf_error *error)
{
    CLEANUP(importer_destroy)
    Importer importer = {&(Task){.error = error}, tables, writer,
                         .next = tables->location_counts.items};
    TRY(WRITE(&importer, open_dict) && WRITE(&importer, text, "counters"));
    TRY(write_periods(&importer, tables->totals));
    TRY(WRITE(&importer, text, "functions") && WRITE(&importer, open_dict));
    TRY(write_functions(&importer) && WRITE(&importer, close));
    return WRITE(&importer, close);
}
