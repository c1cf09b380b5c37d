/* Finding the files behind an image: the binary that ran, and its debug file.
 *
 * A wrong name is worse than none, so a file is used only if something vouches for it. */
#pragma once

#include "elf/elf.h"
#include "locate/debuginfod.h"
#include "maps/images.h"
#include "perfdata/recording.h"
#include "tools/toolbox.h"

#include <limits.h>

/* Where to look. All paths are absolute. */
typedef struct {
    const Toolbox *toolbox;
    const Recording *recording;
    const char *root; /* NULL for none; "" for "/" */
    const char *vmlinux;
    const char *kallsyms;
    Strings debug_dirs;
    Strings id_dirs;        /* all folders that may hold a .build-id folder */
    const char *perf_cache; /* the last of those: perf's build-id cache */
    Debuginfod *debuginfod; /* NULL unless the user asked for it */
    bool has_servers;       /* whether it could be asked for */
    cperf_cache *cache;
    struct FoundFiles *found; /* NULL, or those that have been searched for already */
    Arena arena;
} Search;

/* Fails if a path in the options doesn't exist. All zeros may be destroyed. */
bool search_init(Task *task, Search *search, const cperf_options *options, const Toolbox *toolbox,
                 const Recording *recording);
void search_destroy(Search *search);

/* All zeros is none. */
typedef struct {
    Elf elf;
    bool found;
    char path[PATH_MAX]; /* with no symbolic links, unless in /proc; "" for this process's vdso */
    struct stat status;
    uint64_t generation;     /* 0 if the file system doesn't tell */
    struct timespec created; /* likewise */
    Mapping mapping;
} ElfFile;

void elf_file_destroy(ElfFile *file);

/* Why nothing was found, and the cure. */
typedef struct {
    char text[PATH_MAX + 512];
    bool file_exists; /* whether it is about a file that was found and turned down */
} Problem;

/* The first one about an existing file stays; else the first. */
void problem_set(Problem *problem, bool file_exists, const char *format, ...) PRINTF_LIKE(3);

/* Finding nothing is no error. These set `file->found`. */
bool search_binary(Task *task, const Search *search, const Image *image, ElfFile *file,
                   Problem *problem);
/* Looks for a file with the same build id, or the right checksum, that has this type of section:
 * ".symtab" or ".debug_info". */
bool search_debug_file(Task *task, const Search *search, const Image *image, const ElfFile *binary,
                       const char *section, ElfFile *file);
/* Opens whichever ELF file is at a path. That may be a compressed module, or "ZIP!/MEMBER". */
bool elf_file_open(Task *task, const char *path, ElfFile *file, Problem *problem);
/* The same for a file of another format. Of `file->elf`, it sets only the bytes. */
bool plain_file_open(Task *task, const char *path, ElfFile *file, Problem *problem);
/* The file on disk that a path leads to: the zip, for a member of one. It may return `zip`. */
const char *disk_path(const char *path, char zip[PATH_MAX]);
/* Whether one that was found on disk is no longer the file at its path. */
bool elf_file_has_changed(const ElfFile *file);
/* Whether it has a section with contents, plain or compressed the old way. */
bool elf_file_has(const ElfFile *file, const char *section);

/* Where, below a root, a file is found by its recorded inode. False if none was recorded. */
bool inode_path(char path[PATH_MAX], const Image *image);
/* Whether, under a root, only that place would lead to the file that was found for the image. */
bool needs_inode_path(const Image *image, const ElfFile *file);
/* The path of `leaf` in a folder's .build-id tree. False if it is too long. */
bool build_id_path(char path[PATH_MAX], const char *folder, const BuildId *id, const char *leaf);
/* False if the result is too long. */
bool format_path(char path[PATH_MAX], const char *format, ...) PRINTF_LIKE(2);
