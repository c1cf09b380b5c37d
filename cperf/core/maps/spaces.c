#include "maps/spaces.h"

#include "base/sort.h"

/* A fork or an exec starts a new life for a pid, in which its earlier maps are gone. A fork copies
 * nothing: it points to the process, and the moment, whose maps show through. */
typedef struct {
    uint64_t rank;
    bool inherits;
    uint32_t source_rank;
    uint64_t source_pid;
} Life;

typedef struct {
    Key key;
    Life *lives;
    size_t life_count;
    Layer *maps; /* of all its lives */
    size_t map_count;
    Overlay overlay;
} Process;

static Process *find_process(const Spaces *spaces, uint64_t pid)
{
    return table_find(&spaces->processes, key_of(pid, 0));
}

void spaces_destroy(Spaces *spaces)
{
    table_destroy(&spaces->processes);
    arena_destroy(&spaces->arena);
}

static bool make_room(Task *task, Spaces *spaces)
{
    FOR_EACH (change, spaces->history->changes) {
        Process *process = table_insert(task, &spaces->processes, key_of(change->pid, 0));
        TRY(process);
        process->map_count += change->kind == CHANGE_MAP;
        process->life_count += change->kind == CHANGE_FORK || change->kind == CHANGE_EXEC;
    }
    for (size_t position = 0; position < spaces->processes.capacity; position++) {
        Process *process = table_at(&spaces->processes, position);
        if (!process)
            continue;
        TRY(process->lives =
                arena_allocate(task, &spaces->arena, process->life_count, sizeof(Life)));
        TRY(process->maps =
                arena_allocate(task, &spaces->arena, process->map_count, sizeof(Layer)));
        process->life_count = process->map_count = 0;
    }
    return true;
}

/* Goes past a parent that has mapped nothing itself, which keeps chains of forks short. */
static Life forked_life(const Spaces *spaces, const Change *change, uint32_t rank)
{
    Life life = {rank, true, rank, change->thread.parent_pid};
    const Process *parent = find_process(spaces, life.source_pid);
    if (parent && parent->life_count) {
        const Life *parents = &parent->lives[parent->life_count - 1];
        if (!parent->map_count || parent->maps[parent->map_count - 1].rank < parents->rank)
            life = (Life){rank, parents->inherits, parents->source_rank, parents->source_pid};
    }
    return life;
}

bool spaces_build(Task *task, Spaces *spaces, const History *history)
{
    *spaces = (Spaces){history, .processes = TABLE_OF(Process)};
    TRY(make_room(task, spaces));
    for (uint32_t rank = 0; rank < history->changes.size; rank++) {
        const Change *change = &history->changes.items[rank];
        Process *process = find_process(spaces, change->pid);
        if (change->kind == CHANGE_MAP) {
            process->maps[process->map_count++] = (Layer){change->map.start, change->map.end, rank};
        } else if (change->kind == CHANGE_EXEC) {
            process->lives[process->life_count++] = (Life){.rank = rank};
        } else if (change->kind == CHANGE_FORK) {
            /* Without times, the parent's own records may be still to come. */
            Life life = history->is_timed ? forked_life(spaces, change, rank)
                                          : (Life){rank, true, rank, change->thread.parent_pid};
            process->lives[process->life_count++] = life;
        }
    }
    for (size_t position = 0; position < spaces->processes.capacity; position++) {
        Process *process = table_at(&spaces->processes, position);
        TRY(!process || (task_poll(task) && overlay_build(task, &spaces->arena, &process->overlay,
                                                          process->maps, process->map_count)));
    }
    return true;
}

/* What one process has to say about an address at a rank. */
typedef struct {
    OverlayHit maps;
    const Life *life; /* NULL before its first */
    const Life *next_life;
} View;

static View look(const Process *process, uint64_t address, uint32_t rank, Place *place)
{
    View view = {.maps = overlay_find(&process->overlay, address, rank)};
    size_t lived =
        rank ? count_up_to(process->lives, process->life_count, sizeof(Life), rank - 1) : 0;
    view.life = lived ? &process->lives[lived - 1] : NULL;
    view.next_life = lived < process->life_count ? &process->lives[lived] : NULL;
    place->first = MAX(place->first, view.maps.first);
    place->last = MIN(place->last, view.maps.last);
    return view;
}

/* The rank of the map, or NO_RANK. */
static uint32_t find_exactly(const Spaces *spaces, View view, uint64_t address, Place *place)
{
    for (;;) {
        if (view.maps.below != NO_RANK && (!view.life || view.maps.below > view.life->rank))
            return view.maps.below;
        const Process *source =
            view.life && view.life->inherits ? find_process(spaces, view.life->source_pid) : NULL;
        if (!source)
            return NO_RANK;
        view = look(source, address, view.life->source_rank, place);
    }
}

static uint32_t find_nearest(const Spaces *spaces, const Process *process, uint64_t address,
                             uint32_t rank, Place *place)
{
    enum { MAX_ANCESTORS = 64 }; /* Pids that are used again can make a circle. */
    for (int depth = 0; process && depth < MAX_ANCESTORS; depth++) {
        View view = look(process, address, rank, place);
        if (view.maps.below != NO_RANK || view.maps.above != NO_RANK)
            return MIN(view.maps.below, view.maps.above);
        const Life *life = view.life && view.life->inherits ? view.life : view.next_life;
        if (!life || !life->inherits)
            life = view.life && view.life > process->lives ? view.life - 1 : NULL;
        if (!life || !life->inherits)
            break;
        process = find_process(spaces, life->source_pid);
        rank = life->source_rank;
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

Place spaces_find(const Spaces *spaces, uint64_t pid, uint64_t address, uint64_t time,
                  bool estimated)
{
    Place place = {.last = UINT64_MAX, .until = UINT64_MAX, .image = UNMAPPED_IMAGE};
    const Process *process = find_process(spaces, pid);
    if (!process)
        return place;
    uint32_t rank = history_rank(spaces->history, time);
    View view = look(process, address, rank, &place);
    since(spaces, &place, view.maps.below);
    since(spaces, &place, view.life ? view.life->rank : NO_RANK);
    before(spaces, &place, view.maps.above);
    before(spaces, &place, view.next_life ? view.next_life->rank : NO_RANK);

    uint32_t map = find_exactly(spaces, view, address, &place);
    if (map == NO_RANK && estimated)
        map = find_nearest(spaces, process, address, rank, &place);
    if (map != NO_RANK) {
        place.image = spaces->history->changes.items[map].image;
        place.bias = spaces->history->changes.items[map].map.bias;
    }
    return place;
}
