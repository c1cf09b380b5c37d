#include "maps/history.h"

#include "base/sort.h"
#include "base/text.h"
#include "maps/containers.h"
#include "maps/huge_pages.h"

bool history_init(Task *task, History *history)
{
    *history = (History){.names = TABLE_OF(StringEntry)};
    return images_init(task, &history->images);
}

void history_destroy(History *history)
{
    free(history->changes.items);
    images_destroy(&history->images);
    table_destroy(&history->names);
}

static bool describe_map(Task *task, History *history, const Record *record, Change *change)
{
    change->kind = CHANGE_MAP;
    change->is_code = !(record->misc & MISC_MMAP_DATA);
    change->is_on_huge_pages = starts_with(record->name, "/anon_hugepage");
    change->map.start = record->start;
    change->map.end = record->start + MIN(record->length, UINT64_MAX - record->start);
    if (record_is_in_kernel(record)) {
        change->pid = KERNEL_PID;
        /* This is what perf writes when the kernel hides its addresses. */
        if (record->start == 0 && record->length == 0)
            change->map.end = UINT64_MAX;
    }
    return images_add(task, &history->images, record, &change->image, &change->map.bias);
}

bool history_add(Task *task, void *context, const Record *record)
{
    History *history = context;
    Change change = {record->time, record->pid,
                     .thread = {record->tid, record->parent_pid, record->parent_tid, NULL}};
    if ((record->misc & MISC_MODE_MASK) > MODE_USER || record->withdrawn)
        return true;
    if (record->type == RECORD_FORK) {
        /* Old perfs announce a running thread with its process's parent as its own. */
        bool copies = record->pid == record->tid && record->pid != record->parent_pid &&
                      !(record->misc & MISC_FORK_SYNTHESIZED);
        change.kind = copies ? CHANGE_FORK : CHANGE_THREAD;
    } else if (record->type == RECORD_COMM) {
        change.kind = record->misc & MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_NAME;
        const StringEntry *name =
            table_insert_string(task, &history->names, &history->images.strings, record->name);
        TRY(name);
        change.thread.name = name->string;
    } else if (record->name) {
        TRY(describe_map(task, history, record, &change));
    } else {
        return true;
    }
    if (history->changes.size == MAX_CHANGES)
        return fail(task, CPERF_ERROR_FORMAT, "it is past the limit of %d maps, forks and names",
                    MAX_CHANGES);
    return vec_push(task, &history->changes, change);
}

bool history_finish(Task *task, History *history, const Features *features, bool is_timed)
{
    history->is_timed = is_timed;
    return vec_sort(task, &history->changes) && images_finish(task, &history->images, features) &&
           containers_split_images(task, history) && huge_pages_restore(task, history);
}

uint32_t history_rank(const History *history, uint64_t time)
{
    return (uint32_t)vec_count_up_to(&history->changes, time);
}
