/* The user's callers from `--call-graph lbr`, for which the processor keeps the open calls. */
#include "unwind/unwinder.h"

#include "base/text.h"
#include "elf/symbols.h"
#include "perfdata/branch_stack.h"

/* Processors keep 16 calls, or 32. */
static bool is_full(size_t depth)
{
    return depth == 16 || depth >= 32;
}

static Extent find_main(const Elf *elf)
{
    ElfSymbols symbols = elf_fullest_symbols(elf);
    for (size_t number = 0; number < symbols.count; number++) {
        ElfSymbol symbol = elf_symbol(&symbols, number);
        if (symbol.type == STT_FUNC && equal(elf_symbol_name(&symbols, symbol), "main"))
            return extent_of(symbol.value, symbol.size);
    }
    return (Extent){0};
}

/* Calls that were made before the recording began are missing. So are those that a deeper stack has
 * pushed out, even once it is shallow again. What calls `main` is no loss. */
static bool check_root(Task *task, WorkerUnwinder *own, ImageOffset root, size_t depth)
{
    const Code *code = codes_get(task, own->sites.codes, root.image);
    TRY(code);
    const Site *site = NULL;
    if (code->abi)
        TRY(site = sites_find(task, &own->sites, code->abi, root, true));
    bool is_whole = (site && site->kind == SITE_OUTERMOST) || !is_full(depth);
    if (site && site->kind == SITE_RULES) {
        MainFunction *known = table_insert(task, &own->mains, key_of(root.image, 0));
        TRY(known);
        if (!known->is_known)
            *known = (MainFunction){known->key, find_main(&code->file->elf), true};
        is_whole = extent_holds(known->code, site->address) ||
                   rules_find(site->rules, site->rules->return_register).kind == RULE_UNDEFINED;
    }
    return is_whole || note_truncation(task, own, CAUSE_LOST_CALLS, 0);
}

bool add_branch_calls(Task *task, const Unwinder *unwinder, WorkerUnwinder *own, Places *places,
                      const Sample *sample, bool has_user_part)
{
    Cursor entries = store_branch_stack(unwinder->store, sample);
    size_t depth = 0;
    for (size_t i = 0; i < entries.left / BRANCH_ENTRY_SIZE; i++) {
        BranchEntry call = branch_entry(entries, i);
        if (call.is_empty)
            break;
        /* Without the chain's word for where the kernel was entered, the last callee is nearest. */
        for (int is_callee = !depth && !has_user_part; is_callee >= 0; is_callee--) {
            ImageOffset place =
                places_locate(places, sample, MODE_USER, is_callee ? call.to : call.from);
            if (place.image == UNMAPPED_IMAGE)
                return note_truncation(task, own, CAUSE_LOST_CALLS, 0);
            TRY(vec_push(task, &own->callers,
                         (Caller){place.offset, place.image, .is_link = false}));
        }
        depth++;
    }
    if (!depth && !has_user_part)
        return true; /* a kernel thread */
    const Caller *last = vec_last(&own->callers);
    return check_root(task, own,
                      last ? (ImageOffset){last->offset, last->image}
                           : places_locate(places, sample, MODE_USER, sample->ip),
                      depth);
}
