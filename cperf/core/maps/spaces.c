#include "maps/spaces.h"

#include "base/sort.h"
#include "maps/jit_dump.h"

/* A fork or an exec starts a new life for a pid, in which its earlier maps are gone. A fork copies
 * nothing: it points to its parent's life, whose maps until then show through.
 *
 * Asking each ancestor in turn would be slow after many generations, so the tree of lives is cut
 * into heavy paths, each of which has one overlay. A look-up crosses at most log2(lives) of them.
 */
typedef struct Life {
    uint64_t first_rank; /* just after its fork or exec; 0 for the life before any */
    const struct Process *process;
    size_t first_map;    /* of its process's */
    struct Life *parent; /* NULL unless it was forked */
    size_t descendants;
    struct Life *heavy_child; /* the one with the most descendants */
    const struct Path *path;  /* NULL unless it is a heavy child */
    uint32_t dump;            /* the image of the last jitdump that it mapped, or 0 */
} Life;

/* A life, its heavy child, that one's heavy child, and so on. */
typedef struct Path {
    const Life *top;
    Overlay overlay; /* of what each had mapped when it forked the next */
} Path;

typedef struct Process {
    Key key;
    Life *lives;
    size_t life_count;
    Layer *maps; /* of all its lives */
    size_t map_count;
    Overlay overlay;
} Process;

typedef VEC(Life *) Forks;

enum { MAX_ANCESTORS = 64 }; /* Pids that are used again can make a circle. */

static Process *find_process(const Spaces *spaces, uint64_t pid)
{
    return table_find(&spaces->processes, key_of(pid, 0));
}

void spaces_destroy(Spaces *spaces)
{
    table_destroy(&spaces->processes);
    arena_destroy(&spaces->arena);
}

/* Processes don't move after this. */
static bool allocate_processes(Task *task, Spaces *spaces)
{
    FOR_EACH (change, spaces->history->changes) {
        if (change->kind == CHANGE_FORK)
            TRY(table_insert(task, &spaces->processes, key_of(change->thread.parent_pid, 0)));
        Process *process = table_insert(task, &spaces->processes, key_of(change->pid, 0));
        TRY(process);
        process->map_count += change->kind == CHANGE_MAP;
        process->life_count += change->kind == CHANGE_FORK || change->kind == CHANGE_EXEC;
    }
    FOR_EACH_ENTRY (Process, process, &spaces->processes) {
        TRY(process->lives =
                arena_allocate(task, &spaces->arena, process->life_count + 1, sizeof(Life)));
        TRY(process->maps =
                arena_allocate(task, &spaces->arena, process->map_count, sizeof(Layer)));
        process->lives->process = process;
        process->life_count = 1;
        process->map_count = 0;
    }
    return true;
}

static bool add_changes(Task *task, Spaces *spaces, Forks *forks)
{
    for (uint32_t rank = 0; rank < spaces->history->changes.size; rank++) {
        const Change *change = &spaces->history->changes.items[rank];
        Process *process = find_process(spaces, change->pid);
        if (change->kind == CHANGE_MAP)
            process->maps[process->map_count++] = (Layer){change->map.start, change->map.end, rank};
        if (change->kind == CHANGE_MAP && spaces->history->images.list.items[change->image].dump)
            process->lives[process->life_count - 1].dump = change->image;
        if (change->kind != CHANGE_EXEC && change->kind != CHANGE_FORK)
            continue;
        Life *life = &process->lives[process->life_count];
        *life = (Life){rank + 1, process, .first_map = process->map_count};
        if (change->kind == CHANGE_FORK) {
            const Process *parent = find_process(spaces, change->thread.parent_pid);
            life->parent = &parent->lives[parent->life_count - 1];
            TRY(vec_push(task, forks, life));
        }
        process->life_count++;
    }
    return true;
}

static bool build_path(Task *task, Spaces *spaces, const Life *top)
{
    Path *path = arena_allocate(task, &spaces->arena, 1, sizeof *path);
    TRY(path);
    path->top = top;
    AUTO_FREE VEC(Layer) layers = {0};
    for (const Life *life = top; life->heavy_child; life = life->heavy_child) {
        const Process *process = life->process;
        for (size_t i = life->first_map;
             i < process->map_count && process->maps[i].rank < life->heavy_child->first_rank; i++)
            TRY(vec_push(task, &layers, process->maps[i]));
        life->heavy_child->path = path;
    }
    return overlay_build(task, &spaces->arena, &path->overlay, layers.items, layers.size);
}

/* `forks` are in time order, so a parent comes before its children. */
static bool build_paths(Task *task, Spaces *spaces, const Forks *forks)
{
    for (size_t i = forks->size; i-- > 0;) {
        Life *child = forks->items[i];
        Life *parent = child->parent;
        parent->descendants += child->descendants + 1;
        if (!parent->heavy_child || child->descendants > parent->heavy_child->descendants)
            parent->heavy_child = child;
    }
    for (size_t i = 0; i < forks->size; i++) {
        const Life *child = forks->items[i];
        if (child == child->parent->heavy_child && !child->path)
            TRY(task_poll(task) && build_path(task, spaces, child->parent));
    }
    return true;
}

bool spaces_build(Task *task, Spaces *spaces, const History *history)
{
    *spaces = (Spaces){history, .processes = TABLE_OF(Process)};
    AUTO_FREE Forks forks = {0};
    TRY(allocate_processes(task, spaces) && add_changes(task, spaces, &forks));
    FOR_EACH_ENTRY (Process, process, &spaces->processes)
        TRY(task_poll(task) && overlay_build(task, &spaces->arena, &process->overlay, process->maps,
                                             process->map_count));
    return build_paths(task, spaces, &forks);
}

/* Also narrows the place to the addresses for which the answer holds. */
static OverlayHit look_up(const Overlay *overlay, uint64_t address, uint64_t rank, Place *place)
{
    OverlayHit hit = overlay_find(overlay, address, (uint32_t)rank);
    place->first = MAX(place->first, hit.first);
    place->last = MIN(place->last, hit.last);
    return hit;
}

static const Life *life_at(const Process *process, uint64_t rank)
{
    return &process
                ->lives[count_up_to(process->lives, process->life_count, sizeof(Life), rank) - 1];
}

static const Life *next_life(const Life *life)
{
    return life + 1 < life->process->lives + life->process->life_count ? life + 1 : NULL;
}

/* The rank of the map, or NO_RANK. `own` is the latest that the life's pid made at the address. */
static uint32_t find_exactly(const Life *life, uint32_t own, uint64_t address, Place *place)
{
    while (own == NO_RANK || own < life->first_rank) {
        if (life->path) {
            uint32_t map = look_up(&life->path->overlay, address, life->first_rank, place).below;
            if (map != NO_RANK)
                return map;
            life = life->path->top;
        }
        if (!life->parent)
            return NO_RANK;
        own = look_up(&life->parent->process->overlay, address, life->first_rank, place).below;
        life = life->parent;
    }
    return own;
}

/* Without times, a parent's own records may come after the fork, and a child's before it. */
static uint32_t find_nearest(const Life *life, uint64_t address, uint64_t rank, Place *place)
{
    for (int depth = 0; depth < MAX_ANCESTORS; depth++) {
        OverlayHit hit = look_up(&life->process->overlay, address, rank, place);
        if (hit.below != NO_RANK || hit.above != NO_RANK)
            return MIN(hit.below, hit.above);
        const Life *forked = life->parent ? life : next_life(life);
        if (!forked || !forked->parent)
            forked = life->first_rank ? life - 1 : NULL;
        if (!forked || !forked->parent)
            break;
        rank = forked->first_rank;
        life = forked->parent;
    }
    return NO_RANK;
}

/* Narrows a place's times to those before and after which no change of this rank came. */
static void since(const Spaces *spaces, Place *place, uint64_t rank)
{
    if (rank != NO_RANK)
        place->from = MAX(place->from, spaces->history->changes.items[rank].time);
}

static void before(const Spaces *spaces, Place *place, uint64_t rank)
{
    if (rank != NO_RANK)
        place->until = MIN(place->until, spaces->history->changes.items[rank].time - 1);
}

/* Moves a place in anonymous memory to the jitdump that lists its code, if one does. A process also
 * has the code that its ancestors had made when they forked. */
static void look_in_dumps(const Spaces *spaces, const Life *life, uint64_t address, uint64_t time,
                          Place *place)
{
    const History *history = spaces->history;
    for (int depth = 0; life && depth < MAX_ANCESTORS; depth++, life = life->parent) {
        const JitDump *dump = history->images.list.items[life->dump].dump;
        JitHit hit = dump ? jit_dump_find(dump, address, time)
                          : (JitHit){.last = UINT64_MAX, .until = UINT64_MAX};
        place->first = MAX(place->first, hit.first);
        place->last = MIN(place->last, hit.last);
        place->from = MAX(place->from, hit.from);
        place->until = depth ? place->until : MIN(place->until, hit.until);
        if (hit.load) {
            place->image = life->dump;
            place->bias = hit.load->address - hit.load->start;
            return;
        }
        if (life->parent)
            time = history->changes.items[life->first_rank - 1].time;
    }
}

Place spaces_find(const Spaces *spaces, uint64_t pid, uint64_t address, uint64_t time,
                  bool estimated)
{
    Place place = {.last = UINT64_MAX, .until = UINT64_MAX, .image = UNMAPPED_IMAGE};
    const Process *process = find_process(spaces, pid);
    if (!process)
        return place;
    uint32_t rank = history_rank(spaces->history, time);
    OverlayHit hit = look_up(&process->overlay, address, rank, &place);
    const Life *life = life_at(process, rank);
    since(spaces, &place, hit.below);
    since(spaces, &place, life->first_rank ? life->first_rank - 1 : NO_RANK);
    before(spaces, &place, hit.above);
    before(spaces, &place, next_life(life) ? next_life(life)->first_rank - 1 : NO_RANK);

    uint32_t map = find_exactly(life, hit.below, address, &place);
    if (map == NO_RANK && estimated)
        map = find_nearest(life, address, rank, &place);
    if (map != NO_RANK) {
        place.image = spaces->history->changes.items[map].image;
        place.is_code = spaces->history->changes.items[map].is_code;
        place.bias = spaces->history->changes.items[map].map.bias;
    }
    if (spaces->history->images.list.items[place.image].kind == IMAGE_JIT)
        look_in_dumps(spaces, life, address, time, &place);
    return place;
}

Place spaces_find_timeless(const Spaces *spaces, uint64_t pid, uint64_t address, uint64_t ip)
{
    enum { MAX_REMAPS = 256 };
    const Place unmapped = {.image = UNMAPPED_IMAGE};
    Place found = unmapped;
    uint64_t time = UINT64_MAX;
    for (int remaps = 0; remaps < MAX_REMAPS; remaps++) {
        Place at_ip = spaces_find(spaces, pid, ip, time, false);
        Place place = spaces_find(spaces, pid, address, time, false);
        if (at_ip.image != UNMAPPED_IMAGE && place.image != UNMAPPED_IMAGE) {
            bool differs = found.image != place.image || found.bias != place.bias;
            if (found.image != UNMAPPED_IMAGE && differs)
                return unmapped;
            found = (Place){.bias = place.bias, .image = place.image, .is_code = place.is_code};
        }
        uint64_t from = MAX(at_ip.from, place.from);
        if (from == 0)
            return found;
        time = from - 1;
    }
    return unmapped;
}
