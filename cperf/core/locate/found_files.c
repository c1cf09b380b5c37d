#include "locate/found_files.h"

typedef struct {
    ElfFile file;
    Problem problem;
} Found;

typedef struct {
    Key key;
    Found *found;
} FoundEntry;

FoundFiles found_files_create(const Search *search, const Images *images)
{
    return (FoundFiles){search, images, TABLE_OF(FoundEntry)};
}

void found_files_destroy(FoundFiles *files)
{
    FOR_EACH_ENTRY (FoundEntry, entry, &files->by_image)
        if (entry->found) {
            elf_file_destroy(&entry->found->file);
            free(entry->found);
        }
    table_destroy(&files->by_image);
}

const ElfFile *found_files_add(Task *task, FoundFiles *files, uint32_t image)
{
    FoundEntry *entry = table_insert(task, &files->by_image, key_of(image, 0));
    Found *found = entry ? entry->found = allocate(task, 1, sizeof *found) : NULL;
    if (!found || !search_binary(task, files->search, &files->images->list.items[image],
                                 &found->file, &found->problem))
        return NULL;
    return &found->file;
}

bool take_or_search_binary(Task *task, const Search *search, const Image *image, ElfFile *file,
                           Problem *problem)
{
    const FoundFiles *files = search->found;
    const FoundEntry *entry =
        files
            ? table_find(&files->by_image, key_of((uint64_t)(image - files->images->list.items), 0))
            : NULL;
    if (!entry)
        return search_binary(task, search, image, file, problem);
    *file = entry->found->file;
    *problem = entry->found->problem;
    entry->found->file = (ElfFile){0};
    return true;
}
