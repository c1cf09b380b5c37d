#include "maps/images.h"

#include "base/text.h"

static const char KERNEL_PATH[] = "[kernel.kallsyms]";

/* How the kernel names memory that has no file. */
static const char *const ANONYMOUS[] = {
    "//anon",       "/dev/zero", "/anon_hugepage", "/SYSV", "/memfd:",
    "/dev/ashmem/", "[heap]",    "[stack",         "[anon",
};

bool images_init(Task *task, Images *images)
{
    *images = (Images){.by_path = TABLE_OF(StringEntry),
                       .by_inode = TABLE_OF(NumberEntry),
                       .by_identity = TABLE_OF(NumberEntry)};
    return vec_push(task, &images->list, (Image){IMAGE_UNMAPPED, .path = "[unknown]"});
}

void images_destroy(Images *images)
{
    free(images->list.items);
    table_destroy(&images->by_path);
    table_destroy(&images->by_inode);
    table_destroy(&images->by_identity);
    arena_destroy(&images->strings);
}

/* A JIT compiler shares its memfd between a map to write and one to run. A loader doesn't. */
static bool is_file_in_memory(const Record *record)
{
    return starts_with(record->name, "/memfd:") &&
           (record->build_id.size || (record->inode && !record->is_shared));
}

static FileFormat format_of(const char *path)
{
    static const char *const ZIPS[] = {".apk", ".apex", ".aar", ".jar", ".zip", ".whl", ".pyz"};
    const char *name = base_name(path);
    if (starts_with(name, "jit-") && (ends_with(name, ".dump") || ends_with(name, ".dump" DELETED)))
        return FORMAT_JITDUMP;
    const char *suffix = strrchr(name, '.');
    for (size_t i = 0; suffix && i < COUNT_OF(ZIPS); i++)
        if (equal(suffix, ZIPS[i]))
            return FORMAT_ZIP;
    return FORMAT_ELF;
}

static ImageKind kind_of(const Record *record)
{
    if (record->type == RECORD_KSYMBOL)
        return IMAGE_KSYMBOL;
    if (record_is_in_kernel(record))
        return starts_with(record->name, "[kernel.kallsyms") ? IMAGE_KERNEL : IMAGE_MODULE;
    if (equal(record->name, "[vdso]"))
        return IMAGE_VDSO;
    for (size_t i = 0; i < COUNT_OF(ANONYMOUS); i++)
        if (starts_with(record->name, ANONYMOUS[i]))
            return is_file_in_memory(record) ? IMAGE_FILE : IMAGE_JIT;
    return IMAGE_FILE;
}

/* A 32-bit process has a vdso of its own, under the same name. */
static bool is_low(const Image *image)
{
    return image->start <= UINT32_MAX;
}

/* What tells apart images of one path. */
static uint64_t identity_of(const Image *image)
{
    uint64_t facts[] = {image->kind, image->device, image->inode, image->generation,
                        hash_bytes(image->build_id.bytes, BUILD_ID_SIZE)};
    if (image->kind == IMAGE_JIT)
        return image->pid;
    if (image->kind == IMAGE_VDSO)
        return is_low(image);
    if (image->kind == IMAGE_KSYMBOL)
        return image->start;
    return hash_bytes(facts, sizeof facts);
}

static bool is_unidentified(const Image *image)
{
    return !image->inode && !image->build_id.size;
}

/* Whether two differing descriptions, with one path and inode number, are of the same file. */
static bool is_same_inode(const Image *a, const Image *b)
{
    if (a->generation && b->generation)
        return a->generation == b->generation;
    /* For what was already running, perf reads /proc/PID/maps. That has no generation and, on
     * overlayfs, another device than many kernels put in their own records. */
    return a->device == b->device || !a->first_mapped != !b->first_mapped;
}

static void merge(Image *known, const Image *image)
{
    if (!known->inode) {
        known->device = image->device;
        known->inode = image->inode;
    }
    known->generation |= image->generation;
    if (image->build_id.size)
        known->build_id = image->build_id;
}

/* Finds or adds the image for a description that is new. `newest` is its path's. */
static bool find_or_add(Task *task, Images *images, Image image, uint64_t *newest, uint64_t *index)
{
    NumberEntry *by_inode =
        table_insert(task, &images->by_inode, key_of(image.inode, (uintptr_t)image.path));
    TRY(by_inode);
    Image *list = images->list.items;
    Image *rival = &list[*newest];
    Image *twin = &list[image.inode ? by_inode->number : UNMAPPED_IMAGE];
    *index = images->list.size;
    if (image.kind == IMAGE_FILE && rival->kind == IMAGE_FILE) {
        if (twin->kind == IMAGE_FILE && is_same_inode(twin, &image))
            *index = by_inode->number;
        else if (is_unidentified(rival) || is_unidentified(&image))
            *index = *newest;
        else
            rival->replaced = image.replaced = true;
    }
    by_inode->number = *index;
    if (*index < images->list.size) {
        merge(&list[*index], &image);
        return true;
    }
    if (twin->kind == IMAGE_FILE && twin->device != image.device)
        twin->shares_inode = image.shares_inode = true;
    *newest = *index;
    image.format = image.kind == IMAGE_FILE ? format_of(image.path) : FORMAT_ELF;
    return vec_push(task, &images->list, image);
}

/* A file that is run thousands of times keeps only a few maps. They are enough to check a file's
 * layout, and to find a process that still has it open. */
bool images_note_map(Task *task, Images *images, uint32_t index, CodeMap map)
{
    enum { MAX_FOR_PROCESSES = 8, MAX_MAPS = 32 };
    CodeMap *same_shape = NULL;
    CodeMap **end = &images->list.items[index].maps;
    size_t count = 0;
    for (; *end; end = &(*end)->next, count++)
        if ((*end)->file_offset == map.file_offset && (*end)->size == map.size)
            same_shape = *end;
    if (same_shape && count >= MAX_FOR_PROCESSES) {
        map.next = same_shape->next;
        *same_shape = map;
    } else if (count < MAX_MAPS) {
        TRY(*end = arena_copy(task, &images->strings, &map, sizeof map));
    }
    return true;
}

static bool describe(Task *task, Images *images, const Record *record, Image *image)
{
    *image = (Image){
        .kind = kind_of(record),
        .path = record->name,
        .build_id = record->build_id,
        .device = record->device,
        .inode = record->inode,
        .generation = record->generation,
        .first_mapped = record->time,
        .pid = record->pid,
        .start = record->start,
        .size = record->length,
        .file_offset = record->file_offset,
    };
    /* perf doesn't look up the generation of a file that it injects: it always writes 1. */
    image->is_injected = record->generation <= 1 && starts_with(base_name(record->name), "jitted-");
    if (image->is_injected)
        image->generation = 0;
    if (image->kind != IMAGE_KERNEL)
        return true;
    const char *bracket = strchr(record->name, ']');
    image->path = KERNEL_PATH;
    return (image->anchor = arena_string(task, &images->strings, bracket ? bracket + 1 : ""));
}

bool images_add(Task *task, Images *images, const Record *record, uint32_t *index, uint64_t *bias)
{
    Image image;
    TRY(describe(task, images, record, &image));
    StringEntry *newest = table_insert_string(task, &images->by_path, &images->strings, image.path);
    TRY(newest);
    image.path = newest->string;
    /* A process has one map file for all its anonymous memory, whatever that is called. */
    uint64_t path_id = image.kind == IMAGE_JIT ? 0 : (uintptr_t)image.path;
    NumberEntry *same =
        table_insert(task, &images->by_identity, key_of(identity_of(&image), path_id));
    TRY(same);
    if (!same->number)
        TRY(find_or_add(task, images, image, &newest->number, &same->number));
    *index = (uint32_t)same->number;
    Image *known = &images->list.items[*index];
    known->first_mapped = MIN(known->first_mapped, record->time);
    known->last_mapped = MAX(known->last_mapped, record->time);
    if (image.kind == IMAGE_FILE && !(record->misc & MISC_MMAP_DATA))
        TRY(images_note_map(
            task, images, *index,
            (CodeMap){record->pid, record->start, record->length, record->file_offset, NULL}));
    *bias = image.kind == IMAGE_FILE   ? record->file_offset - record->start
            : image.kind == IMAGE_VDSO ? -record->start
                                       : 0;
    return true;
}

/* perf lists the kernel under its vmlinux's path if it knew one. */
static const char *listed_path(const RecordedId *recorded)
{
    const char *path = recorded->path;
    bool is_module = path[0] == '[' || strstr(base_name(path), ".ko") || starts_with(path, "bpf_");
    return recorded->in_kernel && !is_module ? KERNEL_PATH : path;
}

enum { AMBIGUOUS = UINT32_MAX };

/* Fills a table from paths to positions in the list of ids, counted from 1. */
static bool index_ids(Task *task, Images *images, const Features *features, Table *ids)
{
    FOR_EACH (recorded, features->build_ids) {
        StringEntry *entry =
            table_insert_string(task, ids, &images->strings, listed_path(recorded));
        TRY(entry);
        if (!entry->number)
            entry->number = (uint64_t)(recorded - features->build_ids.items) + 1;
        else if (entry->number != AMBIGUOUS &&
                 !build_id_matches(&recorded->id, &features->build_ids.items[entry->number - 1].id))
            entry->number = AMBIGUOUS;
    }
    return true;
}

/* A deleted file, and one that then took its path, are two files from one path. */
static bool note_successor(Task *task, Images *images, Image *deleted)
{
    int length = (int)(strlen(deleted->path) - strlen(DELETED));
    const char *path = arena_format(task, &images->strings, "%.*s", length, deleted->path);
    const StringEntry *entry =
        path ? table_insert_string(task, &images->by_path, &images->strings, path) : NULL;
    TRY(entry);
    const Image *other = &images->list.items[entry->number];
    deleted->replaced |= entry->number && (other->replaced || other->inode != deleted->inode);
    return true;
}

bool images_finish(Task *task, Images *images, const Features *features)
{
    FOR_EACH (image, images->list)
        if (image->kind == IMAGE_FILE && ends_with(image->path, DELETED))
            TRY(note_successor(task, images, image));
    CLEANUP(table_destroy) Table ids = TABLE_OF(StringEntry);
    TRY(index_ids(task, images, features, &ids));
    bool recorder_is_wide =
        features->arch && (strstr(features->arch, "64") || equal(features->arch, "s390x"));
    FOR_EACH (image, images->list) {
        if (image->build_id.size)
            continue;
        bool is_vdso32 = image->kind == IMAGE_VDSO && is_low(image) && recorder_is_wide;
        const StringEntry *entry =
            table_insert_string(task, &ids, &images->strings, is_vdso32 ? "[vdso32]" : image->path);
        TRY(entry);
        image->id_is_listed = entry->number && entry->number != AMBIGUOUS;
        if (image->id_is_listed)
            image->build_id = features->build_ids.items[entry->number - 1].id;
    }
    BuildId kernel_id = {0};
    FOR_EACH (image, images->list)
        if (image->kind == IMAGE_KERNEL)
            kernel_id = image->build_id;
    FOR_EACH (image, images->list)
        if (image->kind == IMAGE_VDSO)
            image->kernel_id = kernel_id;
    return true;
}

const char *image_name(const Image *image)
{
    if (image->kind == IMAGE_KERNEL)
        return "[kernel]";
    return image->kind == IMAGE_JIT ? "[jit]" : base_name(image->path);
}
