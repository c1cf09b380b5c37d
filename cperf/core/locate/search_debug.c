/* The search for a binary's debug file. */
#include "locate/search.h"

#include "base/text.h"

typedef struct {
    const ElfFile *binary;
    const char *section;
    const char *link; /* the name in .gnu_debuglink, or "" */
    uint32_t checksum;
    ElfFile *file;
} Wanted;

/* CRC-32, as .gnu_debuglink has it. */
static uint32_t checksum_of(Cursor bytes)
{
    uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < bytes.left; i++)
        sum = table[(sum ^ bytes.at[i]) & 0xff] ^ sum >> 8;
    return ~sum;
}

static bool try_path(Task *task, const Wanted *wanted, const char *path)
{
    ElfFile *file = wanted->file;
    if (file->found)
        return true;
    TRY(elf_file_open(task, path, file, NULL));
    const BuildId *id = &wanted->binary->elf.build_id;
    if (file->found &&
        !(elf_file_has(file, wanted->section) &&
          (id->size ? build_id_matches(id, &file->elf.build_id)
                    : *wanted->link && checksum_of(file->elf.file) == wanted->checksum)))
        elf_file_destroy(file);
    return true;
}

/* Tries a name in the folder that `path` is in, itself below `top`. */
static bool try_beside(Task *task, const Wanted *wanted, const char *top, const char *path,
                       const char *subfolder, const char *name)
{
    char candidate[PATH_MAX];
    int length = (int)(base_name(path) - path);
    return !*name || path[0] != '/' ||
           !format_path(candidate, "%s%.*s%s%s", top, length, path, subfolder, name) ||
           try_path(task, wanted, candidate);
}

bool search_debug_file(Task *task, const Search *search, const Image *image, const ElfFile *binary,
                       const char *section, ElfFile *file)
{
    static const char *const LEAVES[] = {".debug", "/debug", "/elf"};
    Wanted wanted = {binary, section, "", .file = file};
    const Section *link = elf_section_named(&binary->elf, ".gnu_debuglink");
    if (link) {
        Cursor contents = link->contents;
        wanted.link = base_name(cursor_string(&contents));
        cursor_take(&contents, contents.left % 4);
        wanted.checksum = cursor_u32(&contents);
    }
    char path[PATH_MAX];
    FOR_EACH (folder, search->id_dirs)
        for (size_t i = 0; i < COUNT_OF(LEAVES); i++)
            if (build_id_path(path, *folder, &binary->elf.build_id, LEAVES[i]))
                TRY(try_path(task, &wanted, path));

    /* A container that is still running has its own debug folder. */
    const char *inside =
        starts_with(binary->path, "/proc/") ? strstr(binary->path, "/root/") : NULL;
    char own[PATH_MAX];
    if (inside &&
        format_path(own, "%.*s/root/usr/lib/debug", (int)(inside - binary->path), binary->path) &&
        build_id_path(path, own, &binary->elf.build_id, ".debug"))
        TRY(try_path(task, &wanted, path));

    /* The binary may have come from a cache, away from the place that its link is relative to. */
    const char *places[][2] = {{"", binary->path}, {search->root ? search->root : "", image->path}};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        TRY(try_beside(task, &wanted, places[i][0], places[i][1], "", wanted.link) &&
            try_beside(task, &wanted, places[i][0], places[i][1], ".debug/", wanted.link));
    format_path(path, "%s.debug", base_name(image->path));
    const char *names[] = {wanted.link, path, base_name(image->path)};
    FOR_EACH (folder, search->debug_dirs)
        for (size_t i = 0; i < COUNT_OF(names); i++)
            TRY(try_beside(task, &wanted, *folder, image->path, "", names[i]) &&
                try_beside(task, &wanted, *folder, "/", "", names[i]));
    if (file->found)
        return true;
    TRY(debuginfod_fetch(task, search->debuginfod, FETCH_DEBUG_FILE, &binary->elf.build_id, NULL,
                         path));
    return !path[0] || try_path(task, &wanted, path);
}
