#include "locate/zip_members.h"

#include "base/sort.h"
#include "elf/zip.h"

/* An ELF file in a zip. */
typedef struct {
    uint64_t key; /* the zip's image, and then the offset there */
    uint64_t size;
    const char *path;
    uint32_t image; /* 0 until it is mapped */
} Member;

typedef VEC(Member) Members;

static uint64_t key_for(uint64_t image, uint64_t offset)
{
    return image << 32 | MIN(offset, UINT32_MAX);
}

static bool list_members(Task *task, const Search *search, Images *images, const Image *image,
                         Members *members)
{
    CLEANUP(elf_file_destroy) ElfFile file = {0};
    TRY(search_binary(task, search, image, &file, NULL));
    Zip zip = zip_open(file.elf.file);
    for (ZipMember member; zip_next(&zip, &member);) {
        if (!cursor_starts_with(member.contents, ELFMAG))
            continue;
        const char *path = arena_format(task, &images->strings, "%s!/%.*s", image->path,
                                        (int)member.name.left, member.name.at);
        uint64_t key = key_for((uint64_t)(image - images->list.items),
                               (uint64_t)(member.contents.at - file.elf.file.at));
        TRY(path && vec_push(task, members, (Member){key, member.contents.left, .path = path}));
    }
    return true;
}

static bool move_to_member(Task *task, Images *images, const Members *members, Change *change)
{
    uint64_t key = key_for(change->image, change->map.start + change->map.bias);
    size_t passed = vec_count_up_to(members, key);
    Member *member = passed ? &members->items[passed - 1] : NULL;
    if (!member || member->key >> 32 != change->image || key - member->key >= member->size)
        return true;
    if (!member->image) {
        Image image = images->list.items[change->image];
        image.path = member->path;
        image.maps = NULL;
        member->image = (uint32_t)images->list.size;
        TRY(vec_push(task, &images->list, image));
    }
    change->image = member->image;
    change->map.bias -= (uint32_t)member->key;
    return images_note_map(task, images, change->image, code_map_of(change));
}

bool zip_members_split(Task *task, const Search *search, History *history)
{
    Images *images = &history->images;
    AUTO_FREE Members members = {0};
    FOR_EACH (image, images->list) {
        if (image->format != FORMAT_ZIP)
            continue;
        if (image->maps)
            TRY(list_members(task, search, images, image, &members));
        image->format = FORMAT_ELF; /* for any maps that turn out to be of no member */
    }
    if (!members.size)
        return true;
    TRY(vec_sort(task, &members));
    FOR_EACH (change, history->changes)
        if (change->kind == CHANGE_MAP && change->is_code)
            TRY(move_to_member(task, images, &members, change));
    return true;
}
