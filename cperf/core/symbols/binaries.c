#include "symbols/binaries.h"

void binaries_destroy(Binaries *binaries)
{
    FOR_EACH (binary, binaries->list) {
        symbol_table_release(&binary->table);

        forecast_destroy(&binary->forecast);
        free(binary->functions.items);
        free(binary->spots.items);
        arena_destroy(&binary->arena);
    }
    FOR_EACH (text, binaries->texts)
        text_destroy(text);
    free(binaries->texts.items);
    free(binaries->list.items);
    free((void *)binaries->functions.items);
    free(binaries->stacks.items);
    free(binaries->calls.items);
    arena_destroy(&binaries->arena);
}

static const char *name_of(const Image *image)
{
    return image->kind == IMAGE_KERNEL ? "[kernel]"
           : image->kind == IMAGE_JIT  ? "[jit]"
                                       : base_name(image->path);
}

bool binaries_list(Task *task, Binaries *binaries, const Tally *tally)
{
    AUTO_FREE Sum sum = {0};
    for (size_t i = 0; i < tally->counters.size;) {
        uint32_t group = counter_group(&tally->counters.items[i]);
        const Image *image = &tally->history.images.list.items[group];
        Binary binary = {.view = {name_of(image), .path = image->path},
                         .image = image,
                         .counters.items = &tally->counters.items[i]};
        for (; i < tally->counters.size && counter_group(&tally->counters.items[i]) == group;
             i++, binary.counters.size++)
            TRY(sum_add(task, &sum, counter_count(&tally->counters.items[i])));
        TRY(sum_take(task, &sum, &binaries->arena, &binary.view.counts));
        if (image->build_id.size)
            TRY(binary.view.build_id = arena_format(task, &binaries->arena, "%s",
                                                    build_id_hex(&image->build_id).text));
        TRY(vec_push(task, &binaries->list, binary));
    }
    return vec_sort_hottest_first(task, &binaries->list, view.counts, tally->totals);
}

bool binaries_rank_functions(Task *task, Binaries *binaries, cperf_counts totals)
{
    typedef struct {
        cperf_counts counts;
        Function *function;
    } Ranked;
    AUTO_FREE VEC(Ranked) ranked = {0};
    FOR_EACH (binary, binaries->list) {
        FOR_EACH (function, binary->functions) {
            function->view.binary = (size_t)(binary - binaries->list.items);
            TRY(vec_push(task, &ranked, (Ranked){function->view.counts, function}));
        }
    }
    TRY(vec_sort_hottest_first(task, &ranked, counts, totals));
    FOR_EACH (entry, ranked) {
        Function *function = entry->function;
        function->index = binaries->functions.size;
        TRY(vec_push(task, &binaries->functions, function));
    }
    return true;
}

bool binaries_finish_names(Task *task, Binaries *binaries, const Toolbox *toolbox, NameSlots *names)
{
    FOR_EACH (function, binaries->functions)
        TRY(binaries->names_are_finished || demangle_later(task, names, &(*function)->view.name));
    TRY(binaries->stay_mangled || demangle(task, toolbox, &binaries->arena, names));
    if (binaries->names_are_finished)
        return true;
    FOR_EACH (function, binaries->functions) {
        cperf_function *view = &(*function)->view;
        if ((*function)->symbol && view->name != (*function)->symbol->name)
            view->symbol = (*function)->symbol->name;
        TRY(!(*function)->symbol || (view->name = symbol_shown_name(
                                         task, &binaries->arena, (*function)->symbol, view->name)));
    }
    binaries->names_are_finished = true;
    return true;
}
