/* Files that unwinding needs before the samples are counted, kept for naming to take over. */
#pragma once

#include "locate/search.h"

typedef struct FoundFiles {
    const Search *search;
    const Images *images;
    Table by_image;
} FoundFiles;

FoundFiles found_files_create(const Search *search, const Images *images);
void found_files_destroy(FoundFiles *files);

/* Searches for an image's file, which stays until it is taken. It is for one thread at a time, and
 * once for each image. */
const ElfFile *found_files_add(Task *task, FoundFiles *files, uint32_t image);

/* As search_binary, but it takes over the result if `search->found` has it. */
bool take_or_search_binary(Task *task, const Search *search, const Image *image, ElfFile *file,
                           Problem *problem);
