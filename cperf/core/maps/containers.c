#include "maps/containers.h"

#include "base/file.h"
#include "base/text.h"
#include "elf/elf.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

/* What tells files apart here. All zeros is for one that can't be read. */
typedef struct {
    BuildId id;
    uint64_t names; /* a hash of its symbols' names; 0 if it is stripped */
} Contents;

typedef struct {
    Key key; /* inode and device */
    bool was_read;
    Contents contents;
} FileEntry;

/* A map that a process in a container still has. */
typedef struct {
    Change *change;
    Contents contents;
} LiveMap;

typedef enum { NOT_ASKED, ON_HOST_OR_GONE, IN_CONTAINER } Whereabouts;

typedef struct {
    struct stat own_namespace;
    Table processes;  /* of NumberEntry: a Whereabouts, by pid */
    Table files;      /* of FileEntry */
    Table first;      /* of NumberEntry: by image, the first `names` seen, or SEVERAL */
    Table new_images; /* of NumberEntry */
    VEC(LiveMap) maps;
} Survey;

static const uint64_t SEVERAL = UINT64_MAX;

static void survey_destroy(Survey *survey)
{
    table_destroy(&survey->processes);
    table_destroy(&survey->files);
    table_destroy(&survey->first);
    table_destroy(&survey->new_images);
    free(survey->maps.items);
}

static bool parse_contents(Task *task, int fd, uint64_t size, const char *path, Contents *contents)
{
    CLEANUP(mapping_destroy) Mapping mapping = {0};
    CLEANUP(elf_destroy) Elf elf = {0};
    if (!mapping_create(task, &mapping, fd, size, path) ||
        !elf_parse(task, &elf, (Cursor){.at = mapping.bytes, .left = mapping.size}))
        return task->error->kind != CPERF_ERROR_MEMORY;
    const Section *names = elf_section_named(&elf, ".strtab");
    *contents =
        (Contents){elf.build_id, names ? hash_bytes(names->contents.at, names->contents.left) : 0};
    return task_poll(task);
}

static bool read_contents(Task *task, Survey *survey, const char *path, Contents *contents)
{
    struct stat status;
    *contents = (Contents){0};
    AUTO_CLOSE int fd = open_regular(path, &status);
    if (fd < 0)
        return true;
    FileEntry *file = table_insert(task, &survey->files, key_of(status.st_ino, status.st_dev));
    TRY(file);
    if (!file->was_read)
        TRY(parse_contents(task, fd, (uint64_t)status.st_size, path, &file->contents));
    file->was_read = true;
    *contents = file->contents;
    return true;
}

static bool is_in_container(const Survey *survey, uint64_t pid)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/ns/mnt", pid);
    return stat(path, &status) == 0 && status.st_ino != survey->own_namespace.st_ino;
}

/* This rules out a pid that has been reused, and a file that has been replaced since. */
static bool is_still_mapped(const Change *change, const char *file)
{
    char path[96];
    char target[PATH_MAX] = "";
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/map_files/%" PRIx64 "-%" PRIx64, change->pid,
             change->map.start, change->map.end);
    return readlink(path, target, sizeof target - 1) > 0 && equal(target, file);
}

static bool note_names(Task *task, Survey *survey, uint32_t image, uint64_t names)
{
    NumberEntry *first = table_insert(task, &survey->first, key_of(image, 0));
    TRY(first);
    if (names)
        first->number = !first->number || first->number == names ? names : SEVERAL;
    return true;
}

/* Keeps the map, unless the container has the same file as the host. */
static bool look_at_map(Task *task, Survey *survey, Change *change, const Image *image)
{
    NumberEntry *process = table_insert(task, &survey->processes, key_of(change->pid, 0));
    TRY(process);
    if (process->number == NOT_ASKED)
        process->number = is_in_container(survey, change->pid) ? IN_CONTAINER : ON_HOST_OR_GONE;
    char path[PATH_MAX + 64];
    if (process->number != IN_CONTAINER || !is_still_mapped(change, image->path))
        return true;
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/root%s", change->pid, image->path);
    Contents inside;
    Contents outside;
    TRY(read_contents(task, survey, path, &inside) &&
        read_contents(task, survey, image->path, &outside));
    bool is_hosts_id = build_id_matches(&outside.id, &image->build_id);
    if (build_id_matches(&inside.id, &image->build_id)) {
        if (!inside.names || (is_hosts_id && inside.names == outside.names))
            return true;
        TRY(note_names(task, survey, change->image, inside.names) &&
            note_names(task, survey, change->image, is_hosts_id ? outside.names : 0));
    } else if (change->time || !is_hosts_id || !inside.id.size) {
        return true;
    }
    return vec_push(task, &survey->maps, (LiveMap){change, inside});
}

static bool split_off(Task *task, Survey *survey, Images *images, const LiveMap *live)
{
    Change *change = live->change;
    Image image = images->list.items[change->image];
    const NumberEntry *first = table_find(&survey->first, key_of(change->image, 0));
    if (build_id_matches(&live->contents.id, &image.build_id) && first->number != SEVERAL)
        return true;
    uint64_t hash = live->contents.names ^ hash_bytes(live->contents.id.bytes, BUILD_ID_SIZE);
    NumberEntry *index = table_insert(task, &survey->new_images, key_of(hash, change->image));
    TRY(index);
    if (!index->number) {
        index->number = images->list.size;
        image.build_id = live->contents.id;
        image.replaced = image.is_in_container = true;
        image.maps = NULL;
        TRY(vec_push(task, &images->list, image));
    }
    change->image = (uint32_t)index->number;
    return images_note_map(task, images, change->image, code_map_of(change));
}

bool containers_split_images(Task *task, History *history)
{
    CLEANUP(survey_destroy)
    Survey survey = {
        .processes = TABLE_OF(NumberEntry),
        .files = TABLE_OF(FileEntry),
        .first = TABLE_OF(NumberEntry),
        .new_images = TABLE_OF(NumberEntry),
    };
    FOR_EACH (change, history->changes) {
        const Image *image = &history->images.list.items[change->image];
        if (change->kind != CHANGE_MAP || !change->is_code || image->kind != IMAGE_FILE ||
            !image->build_id.size || image->id_is_listed)
            continue;
        if (!survey.own_namespace.st_ino && stat("/proc/self/ns/mnt", &survey.own_namespace) != 0)
            return true;
        TRY(task_poll(task) && look_at_map(task, &survey, change, image));
    }
    FOR_EACH (live, survey.maps)
        TRY(split_off(task, &survey, &history->images, live));
    return true;
}
