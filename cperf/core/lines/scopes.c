#include "lines/scopes.h"

/* It bounds the recursion. Template code at -O3 nests about 100 deep. */
enum { MAX_DEPTH = 2000 };

typedef struct {
    const Libdw *libdw;
    const Elf *elf;
    uint64_t base;
    Queries queries;
    Scopes *scopes;
    size_t missing; /* how many queries are in no function yet */
    bool looks_everywhere;
    uintptr_t latest; /* the address of the latest entry */
} Walk;

/* Moves the caller's queries that lie in an entry's ranges to a new scope. *scope is that one, or
 * NO_SCOPE if there are none. */
static bool take_queries(Task *task, Walk *walk, Die *die, uint32_t caller, uint32_t *scope)
{
    enum { NOT_A_LIST = 1 }; /* what dwarf_ranges returns for a low_pc and a high_pc */
    *scope = NO_SCOPE;
    uint64_t base = 0;
    uint64_t start;
    uint64_t end;
    ptrdiff_t at = 0;
    while ((at = walk->libdw->dwarf_ranges(die, at, &base, &start, &end)) > 0) {
        if (at != NOT_A_LIST && base == 0) {
            start += walk->base;
            end += walk->base;
        }
        size_t i = queries_below(walk->queries, start);
        for (bool is_first = true; i < walk->queries.size && walk->queries.items[i].address < end;
             i++, is_first = false) {
            if (is_first && !starts_in_code(walk->elf, start))
                break;
            /* Among functions that overlap, the first counts, as in the line table. Among inlined
             * calls it is the last: scopes from the caller's number up are all within it. */
            Query *query = &walk->queries.items[i];
            if (caller == NO_SCOPE ? query->scope != NO_SCOPE : query->scope < caller)
                continue;
            walk->missing -= query->scope == NO_SCOPE;
            query->scope = *scope = (uint32_t)walk->scopes->size;
        }
    }
    if (at < 0)
        return fail_libdw(task, walk->libdw);
    return *scope == NO_SCOPE || vec_push(task, walk->scopes, (Scope){*die, caller});
}

static bool may_hold_code(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static bool walk_children(Task *task, Walk *walk, Die *parent, uint32_t caller, unsigned depth)
{
    if (depth > MAX_DEPTH)
        return fail_dwarf(task, "its scopes nest more than %d deep", MAX_DEPTH);
    const Libdw *libdw = walk->libdw;
    Die die;
    int status = libdw->dwarf_child(parent, &die);
    for (; status == 0; status = libdw->dwarf_siblingof(&die, &die)) {
        if ((uintptr_t)die.address <= walk->latest)
            return fail_dwarf(task, "its .debug_info is damaged: a sibling is also a child");
        walk->latest = (uintptr_t)die.address;
        int tag = libdw->dwarf_tag(&die);
        uint32_t scope = NO_SCOPE;
        if (tag == DW_TAG_subprogram)
            TRY(take_queries(task, walk, &die, NO_SCOPE, &scope));
        else if (tag == DW_TAG_inlined_subroutine && caller != NO_SCOPE)
            TRY(take_queries(task, walk, &die, caller, &scope));

        if (scope != NO_SCOPE)
            TRY(walk_children(task, walk, &die, scope, depth + 1));
        else if (may_hold_code(tag))
            TRY(walk_children(task, walk, &die, caller, depth + 1));
        else if (walk->looks_everywhere)
            TRY(walk_children(task, walk, &die, NO_SCOPE, depth + 1));
        if (caller == NO_SCOPE && !walk->missing)
            return true;
    }
    return status > 0 || fail_libdw(task, libdw);
}

bool scopes_find(Task *task, const Libdw *libdw, UnitTree tree, const Elf *elf, Queries queries,
                 Scopes *scopes)
{
    Walk walk = {libdw, elf, tree.base, queries, scopes, .missing = queries.size};
    TRY(vec_push(task, scopes, (Scope){0}));
    TRY(walk_children(task, &walk, &tree.root, NO_SCOPE, 0));
    /* That skipped the insides of types and of other functions, which are most of the tree. But a
     * lambda, a method or a nested function may be defined there. */
    walk.looks_everywhere = true;
    walk.latest = 0;
    return !walk.missing || walk_children(task, &walk, &tree.root, NO_SCOPE, 0);
}
