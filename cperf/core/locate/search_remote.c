/* The build id of a file that only the user's own objdump can see, as `ssh board objdump` can. */
#include "locate/candidates.h"

#include "tools/process.h"

/* After a heading, each line has an address, then up to four groups of hex digits with one space
 * before each, then two spaces and the same bytes as text. */
static BuildId parse_dump(Text *dump)
{
    enum { NOTE_HEADER_SIZE = 16 };
    uint8_t note[NOTE_HEADER_SIZE + LONGEST_BUILD_ID];
    size_t size = 0;
    Lines lines = lines_of(dump);
    for (char *at; (at = next_line(&lines));) {
        uint64_t address;
        if (*at++ != ' ' || !parse_hex(&at, &address))
            continue;
        while (*at++ == ' ' && hex_digit(*at) >= 0)
            for (; hex_digit(at[0]) >= 0 && hex_digit(at[1]) >= 0 && size < sizeof note; at += 2)
                note[size++] = (uint8_t)(hex_digit(at[0]) * 16 + hex_digit(at[1]));
    }
    return build_id_from(cursor_from((Cursor){.at = note, .left = size}, NOTE_HEADER_SIZE));
}

bool check_remote_id(Task *task, const Lookup *lookup)
{
    const Search *search = lookup->search;
    const Toolbox *toolbox = search->toolbox;
    const Image *image = lookup->image;
    char path[PATH_MAX];
    if (lookup->file->found || !lookup->problem || lookup->problem->file_exists ||
        !lookup->trusts_id || !toolbox->objdump.is_named || image->path[0] != '/' ||
        !format_path(path, "%s%s", search->root ? search->root : "", image->path))
        return true;
    AUTO_TEXT dump = {0};
    const char *arguments[] = {"-s", "-j", ".note.gnu.build-id", path, NULL};
    if (!process_run(task, toolbox, &toolbox->objdump, arguments, (Cursor){0}, &dump))
        return tool_failed(task);
    BuildId id = parse_dump(&dump);
    if (id.size && !build_id_matches(&image->build_id, &id))
        problem_set(lookup->problem, true,
                    "%s, as the given objdump sees it, has build id %s, but the one that ran had "
                    "%s; put that one under a binary cache root, or record again",
                    path, build_id_hex(&id).text, build_id_hex(&image->build_id).text);
    return true;
}
