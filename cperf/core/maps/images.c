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
    *images = (Images){.by_path = TABLE_OF(StringEntry), .by_identity = TABLE_OF(NumberEntry)};
    return vec_push(task, &images->list, (Image){IMAGE_UNMAPPED, .path = "[unknown]"});
}

void images_destroy(Images *images)
{
    free(images->list.items);
    table_destroy(&images->by_path);
    table_destroy(&images->by_identity);
    arena_destroy(&images->strings);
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
            return IMAGE_JIT;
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
    uint64_t facts[] = {image->kind, image->inode, image->generation,
                        hash_bytes(image->build_id.bytes, BUILD_ID_SIZE)};
    if (image->kind == IMAGE_JIT)
        return image->pid;
    if (image->kind == IMAGE_VDSO)
        return is_low(image);
    if (image->kind == IMAGE_KSYMBOL)
        return image->start;
    return hash_bytes(facts, sizeof facts);
}

static bool agree(uint64_t a, uint64_t b)
{
    return !a || !b || a == b;
}

/* Records of one file can differ in what they leave out: synthesized ones have no generation. */
static bool absorb(Image *known, const Image *image)
{
    if (image->kind != IMAGE_FILE || known->kind != IMAGE_FILE ||
        !agree(known->inode, image->inode) || !agree(known->generation, image->generation) ||
        (known->build_id.size && image->build_id.size &&
         !build_id_matches(&known->build_id, &image->build_id)))
        return false;
    known->inode |= image->inode;
    known->generation |= image->generation;
    if (image->build_id.size)
        known->build_id = image->build_id;
    return true;
}

static bool describe(Task *task, Images *images, const Record *record, Image *image)
{
    *image = (Image){
        .kind = kind_of(record),
        .path = record->name,
        .build_id = record->build_id,
        .inode = record->inode,
        .generation = record->generation,
        .first_mapped = record->time,
        .pid = record->pid,
        .start = record->start,
        .size = record->length,
        .file_offset = record->file_offset,
    };
    if (image->kind != IMAGE_KERNEL)
        return true;
    const char *bracket = strchr(record->name, ']');
    image->path = KERNEL_PATH;
    return (image->anchor = arena_format(task, &images->strings, "%s", bracket ? bracket + 1 : ""));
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
    if (!same->number) {
        if (!newest->number || !absorb(&images->list.items[newest->number], &image)) {
            newest->number = images->list.size;
            TRY(vec_push(task, &images->list, image));
        }
        same->number = newest->number;
    }
    *index = (uint32_t)same->number;
    Image *known = &images->list.items[*index];
    known->first_mapped = MIN(known->first_mapped, record->time);
    known->last_mapped = MAX(known->last_mapped, record->time);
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

static bool mark_replaced(Task *task, Images *images)
{
    FOR_EACH (image, images->list) {
        if (image->kind != IMAGE_FILE)
            continue;
        StringEntry *latest =
            table_insert_string(task, &images->by_path, &images->strings, image->path);
        TRY(latest);
        Image *rival = &images->list.items[latest->number];
        if (rival == image)
            continue;
        if (rival->last_mapped < image->last_mapped) {
            rival->replaced = true;
            latest->number = (uint64_t)(image - images->list.items);
        } else {
            image->replaced = true;
        }
    }
    return true;
}

/* perf reads the listed ids from the files when it stops. So where a path named several files in
 * turn, its id is the last one's. */
bool images_finish(Task *task, Images *images, const Features *features)
{
    CLEANUP(table_destroy) Table ids = TABLE_OF(StringEntry);
    TRY(mark_replaced(task, images) && index_ids(task, images, features, &ids));
    bool recorder_is_wide =
        features->arch && (strstr(features->arch, "64") || equal(features->arch, "s390x"));
    FOR_EACH (image, images->list) {
        if (image->build_id.size || image->replaced)
            continue;
        bool is_vdso32 = image->kind == IMAGE_VDSO && is_low(image) && recorder_is_wide;
        const StringEntry *entry =
            table_insert_string(task, &ids, &images->strings, is_vdso32 ? "[vdso32]" : image->path);
        TRY(entry);
        image->id_is_listed = entry->number && entry->number != AMBIGUOUS;
        if (image->id_is_listed)
            image->build_id = features->build_ids.items[entry->number - 1].id;
    }
    return true;
}
