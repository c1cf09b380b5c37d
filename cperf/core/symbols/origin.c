#include "symbols/origin.h"

Origin *origin_create(Task *task, const Image *image)
{
    Origin *origin = allocate(task, 1, sizeof *origin);
    if (origin)
        origin->image = image;
    return origin;
}

void origin_destroy(Origin **origin)
{
    if (*origin)
        origin_clear(*origin);
    free(*origin);
    *origin = NULL;
}

void origin_clear(Origin *origin)
{
    origin_stop_nm(origin);
    symbol_table_release(&origin->table);
    elf_file_destroy(&origin->file);
    elf_file_destroy(&origin->debug);
    *origin = (Origin){origin->image, .problem = origin->problem};
}

void origin_stop_nm(Origin *origin)
{
    if (origin->nm.toolbox)
        nm_destroy(&origin->nm);
    origin->nm = (NmRun){0};
}

bool origin_find_file(Task *task, const Search *search, Origin *origin)
{
    if (elf_file_has_changed(&origin->file) || elf_file_has_changed(&origin->debug))
        origin_clear(origin);
    if (origin->sought_file)
        return true;
    origin->sought_file = true;
    return search_binary(task, search, origin->image, &origin->file, &origin->problem);
}

const ElfFile *origin_find_symbols(Task *task, const Search *search, Origin *origin)
{
    const Elf *elf = &origin->file.elf;
    /* `strip -x` and `strip -K` leave a table with only some of the names. */
    bool has_all =
        elf_section_of_type(elf, SHT_SYMTAB) && !elf_section_named(elf, ".gnu_debuglink");
    if (!has_all && !origin->sought_debug &&
        !search_debug_file(task, search, origin->image, &origin->file, ".symtab", &origin->debug))
        return NULL;
    origin->sought_debug = true;
    return origin->debug.found ? &origin->debug : &origin->file;
}
