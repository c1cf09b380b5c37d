#include "lines/names.h"

#include "base/sort.h"
#include "base/text.h"

/* These end the cycles that damage can make. */
enum { MAX_REFERENCES = 16, MAX_NESTING = 64 };

/* Both kinds of entry are found by a Die's address. */
typedef struct {
    Key key;
    const char *name;
} NameEntry;

typedef struct {
    Key key;
    size_t first; /* in child_addresses */
    size_t count;
} ChildrenEntry;

static Key key_of_die(Die die)
{
    return key_of((uintptr_t)die.address, 0);
}

Namer namer_for(const Libdw *libdw, Die *root, Arena *arena)
{
    enum { C89 = 1, C = 2, C99 = 0xc, GO = 0x16, C11 = 0x1d, C17 = 0x2c, ASSEMBLY = 0x8001 };
    static const uint64_t FLAT_LANGUAGES[] = {C89, C, C99, GO, C11, C17, ASSEMBLY};
    Namer namer = {libdw,
                   arena,
                   .has_scopes = true,
                   .functions = TABLE_OF(NameEntry),
                   .qualified = TABLE_OF(NameEntry),
                   .children = TABLE_OF(ChildrenEntry)};
    uint64_t language = die_number(libdw, root, DW_AT_language, 0);
    for (size_t i = 0; i < COUNT_OF(FLAT_LANGUAGES); i++)
        namer.has_scopes &= language != FLAT_LANGUAGES[i];
    return namer;
}

void namer_destroy(Namer *namer)
{
    table_destroy(&namer->functions);
    table_destroy(&namer->qualified);
    table_destroy(&namer->children);
    free(namer->child_addresses.items);
}

static bool remember(Task *task, Table *table, Die die, const char *name)
{
    NameEntry *entry = table_insert(task, table, key_of_die(die));
    TRY(entry);
    entry->name = name;
    return true;
}

/* Moves from a copy of a function to its original, or from a definition to its declaration. */
static bool follow_reference(const Libdw *libdw, Die *die)
{
    return die_reference(libdw, die, DW_AT_abstract_origin, die) ||
           die_reference(libdw, die, DW_AT_specification, die);
}

static const char *linkage_name(const Libdw *libdw, Die die)
{
    for (int i = 0; i < MAX_REFERENCES; i++) {
        const char *name = die_string(libdw, &die, DW_AT_linkage_name);
        name = name ? name : die_string(libdw, &die, DW_AT_MIPS_linkage_name);
        if (name || !follow_reference(libdw, &die))
            return name;
    }
    return NULL;
}

/* Returns the plain name or NULL, and moves on to the declaration. */
static const char *declared_name(const Libdw *libdw, Die *die)
{
    const char *name = NULL;
    for (int i = 0; i < MAX_REFERENCES; i++) {
        name = name ? name : die_string(libdw, die, DW_AT_name);
        if (!follow_reference(libdw, die))
            break;
    }
    return name;
}

static const ChildrenEntry *children_of(Task *task, Namer *namer, Die die)
{
    ChildrenEntry *entry = table_insert(task, &namer->children, key_of_die(die));
    if (!entry || entry->count)
        return entry;
    entry->first = namer->child_addresses.size;
    Die child;
    for (int status = namer->libdw->dwarf_child(&die, &child); status == 0;
         status = namer->libdw->dwarf_siblingof(&child, &child), entry->count++)
        if (!vec_push(task, &namer->child_addresses, (uintptr_t)child.address))
            return NULL;
    return entry;
}

/* Finds the nearest entry around a Die that isn't a block, and leaves *parent blank if that is the
 * unit. DWARF has no links upwards. But an entry's descendants lie between it and its next sibling,
 * so a search by address leads down from the root. */
static bool find_parent(Task *task, Namer *namer, Die die, Die *parent)
{
    *parent = (Die){0};
    Die outer;
    if (namer->libdw->dwarf_cu_info(die.unit, NULL, NULL, &outer, NULL, NULL, NULL, NULL) != 0)
        return fail_libdw(task, namer->libdw);
    for (int depth = 0; depth < MAX_NESTING; depth++) {
        const ChildrenEntry *children = children_of(task, namer, outer);
        TRY(children);
        if (!children->count)
            break;
        const uint64_t *addresses = &namer->child_addresses.items[children->first];
        size_t passed =
            count_up_to(addresses, children->count, sizeof *addresses, (uintptr_t)die.address);
        if (!passed || addresses[passed - 1] == (uintptr_t)die.address)
            break;
        outer = (Die){(char *)die.address - ((uintptr_t)die.address - addresses[passed - 1]),
                      .unit = die.unit};
        if (namer->libdw->dwarf_tag(&outer) != DW_TAG_lexical_block)
            *parent = outer;
    }
    return true;
}

/* `member` is the name of what was found inside it. */
static const char *name_for_unnamed(Task *task, Namer *namer, Die *die, const char *member)
{
    if (namer->libdw->dwarf_tag(die) == DW_TAG_namespace)
        return "(anonymous namespace)";
    const char *kind = starts_with(member, "operator()") ? "lambda" : "unnamed type";
    unsigned line = (unsigned)die_number(namer->libdw, die, DW_AT_decl_line, 0);
    return arena_format(task, namer->arena, line ? "{%s at line %u}" : "{%s}", kind, line);
}

/* Puts the names of all that is around a declaration before its own, *name. */
static bool qualify(Task *task, Namer *namer, Die declaration, int depth, const char **name)
{
    Die parent = {0};
    if (namer->has_scopes && depth < MAX_NESTING)
        TRY(find_parent(task, namer, declaration, &parent));
    if (!parent.address)
        return (*name = arena_string(task, namer->arena, *name));

    const NameEntry *known = table_find(&namer->qualified, key_of_die(parent));
    const char *prefix = known ? known->name : NULL;
    if (!known) {
        Die outer = parent;
        prefix = declared_name(namer->libdw, &outer);
        if (!prefix)
            TRY(prefix = name_for_unnamed(task, namer, &outer, *name));
        TRY(qualify(task, namer, outer, depth + 1, &prefix));
        TRY(remember(task, &namer->qualified, parent, prefix));
    }
    return (*name = arena_format(task, namer->arena, "%s::%s", prefix, *name));
}

bool namer_name(Task *task, Namer *namer, Die die, const char **name)
{
    /* All inlined calls of a function share its entry. */
    if (namer->libdw->dwarf_tag(&die) == DW_TAG_inlined_subroutine)
        follow_reference(namer->libdw, &die);
    const NameEntry *known = table_find(&namer->functions, key_of_die(die));
    if (known) {
        *name = known->name;
        return true;
    }
    Die declaration = die;
    if ((*name = linkage_name(namer->libdw, die)))
        TRY(*name = arena_string(task, namer->arena, *name));
    else if ((*name = declared_name(namer->libdw, &declaration)))
        TRY(qualify(task, namer, declaration, 0, name));
    return remember(task, &namer->functions, die, *name);
}
