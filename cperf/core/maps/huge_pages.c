#include "maps/huge_pages.h"

enum { HUGE_PAGE = 2 << 20, MAX_CANDIDATES = 12 };

/* The maps of files in one process that may come to be copied: the program's, and large ones. */
typedef struct {
    Key key;
    bool awaits_program; /* The kernel maps the program first. */
    uint32_t program;
    const Change *maps[MAX_CANDIDATES];
    size_t count;
} Candidates;

static bool is_map_of(const History *history, const Change *change, ImageKind kind)
{
    const Image *image = &history->images.list.items[change->image];
    return change->kind == CHANGE_MAP && change->is_code && image->kind == kind &&
           image->format != FORMAT_JITDUMP;
}

/* Some copy all the huge pages that the code touches. */
static bool is_over(const Change *copy, const Change *original)
{
    return copy->map.start < original->map.end && copy->map.end > original->map.start &&
           copy->map.start >= original->map.start / HUGE_PAGE * HUGE_PAGE &&
           copy->map.end - 1 <= ((original->map.end - 1) | (HUGE_PAGE - 1));
}

/* A program is never unloaded. Over a library, only explicit huge pages are telling enough. */
static const Change *original_under(const Candidates *candidates, const Change *copy)
{
    for (size_t i = candidates->count; i--;) {
        const Change *map = candidates->maps[i];
        if (is_over(copy, map) && (map->image == candidates->program || copy->is_on_huge_pages))
            return map;
    }
    return NULL;
}

/* Of a process that was already running, perf lists the maps by address. A copy is then a hole in a
 * file's code, where a loader would have put more of that file. */
static const Change *original_beside(const History *history, const Change *copy)
{
    if (copy->time || (copy->map.start | copy->map.end) % HUGE_PAGE)
        return NULL;
    const Change *before = copy > history->changes.items ? copy - 1 : NULL;
    const Change *after = copy != vec_last(&history->changes) ? copy + 1 : NULL;
    if (before && before->pid == copy->pid && is_map_of(history, before, IMAGE_FILE) &&
        before->map.end == copy->map.start)
        return before;
    if (after && after->pid == copy->pid && is_map_of(history, after, IMAGE_FILE) &&
        after->map.start == copy->map.end &&
        after->map.start + after->map.bias >= copy->map.end - copy->map.start)
        return after;
    return NULL;
}

static bool follow(Task *task, const History *history, Table *processes, Change *change)
{
    Candidates *own = table_insert(task, processes, key_of(change->pid, 0));
    TRY(own);
    if (change->kind == CHANGE_EXEC) {
        *own = (Candidates){own->key, .awaits_program = true};
    } else if (change->kind == CHANGE_FORK) {
        const Candidates *parent = table_find(processes, key_of(change->thread.parent_pid, 0));
        Candidates inherited = parent ? *parent : (Candidates){0};
        inherited.key = own->key;
        *own = inherited;
    } else if (is_map_of(history, change, IMAGE_FILE)) {
        own->program = own->awaits_program ? change->image : own->program;
        own->awaits_program = false;
        bool is_large = change->map.end - change->map.start >= HUGE_PAGE;
        if ((is_large || change->image == own->program) && own->count < MAX_CANDIDATES)
            own->maps[own->count++] = change;
    } else if (is_map_of(history, change, IMAGE_JIT)) {
        const Change *original = original_under(own, change);
        original = original ? original : original_beside(history, change);
        if (original) {
            change->image = original->image;
            change->map.bias = original->map.bias;
        }
    }
    return true;
}

bool huge_pages_restore(Task *task, History *history)
{
    bool has_anonymous_code = false;
    FOR_EACH (image, history->images.list)
        has_anonymous_code |= image->kind == IMAGE_JIT;
    CLEANUP(table_destroy) Table processes = TABLE_OF(Candidates);
    for (size_t i = 0; has_anonymous_code && i < history->changes.size; i++)
        TRY(follow(task, history, &processes, &history->changes.items[i]));
    return true;
}
