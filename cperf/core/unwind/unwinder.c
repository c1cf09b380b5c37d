/* Reading the chains that the kernel recorded, and going on from there. */
#include "unwind/unwinder.h"

#include "base/text.h"
#include "perfdata/branch_stack.h"
#include "unwind/frame_pointer.h"

/* kernel.perf_event_max_stack, unless it has been changed. */
enum { USUAL_CHAIN_LIMIT = 127 };

bool unwinder_init(Task *task, Unwinder *unwinder, const Recording *recording, const Images *images,
                   FoundFiles *files)
{
    const char *arch = recording->features.arch;
    *unwinder = (Unwinder){&recording->store, images, abi_of_process(arch, true),
                           .has_link_register = arch && starts_with(arch, "ppc")};
    for (size_t i = 0; i < MAX_WORKERS; i++)
        unwinder->workers[i] =
            (WorkerUnwinder){.sites = {&unwinder->codes, .table = TABLE_OF(Site)},
                             .truncations = TABLE_OF(NumberEntry),
                             .mains = TABLE_OF(MainFunction)};
    return codes_init(task, &unwinder->codes, files, images->list.size);
}

void unwinder_destroy(Unwinder *unwinder)
{
    for (WorkerUnwinder *own = unwinder->workers; own < unwinder->workers + MAX_WORKERS; own++) {
        free(own->callers.items);
        table_destroy(&own->sites.table);
        arena_destroy(&own->sites.arena);
        table_destroy(&own->truncations);
        table_destroy(&own->mains);
    }
    codes_destroy(&unwinder->codes);
}

/* One sample's chain. */
typedef struct {
    Unwinder *unwinder;
    WorkerUnwinder *own;
    Places *places;
    const Sample *sample;
    const UserState *state;
    bool stops_at_user; /* after the user's first entry, as the branch stack has better callers */
    bool has_user_part;
} Chain;

/* Unmapped callers are mostly garbage from code without frame pointers, and so become one. */
static ImageOffset locate_unmapped(const Chain *chain, bool is_return, uint64_t address)
{
    const Abi *abi = chain->unwinder->abi;
    ImageOffset place;
    bool is_signed = is_return && abi && abi->signs_addresses &&
                     locate_code(chain->places, chain->sample, true, address, &place);
    return is_signed ? place : (ImageOffset){0, UNMAPPED_IMAGE};
}

HOT_INLINE bool add_entry(Task *task, const Chain *chain, unsigned mode, uint64_t entry,
                          size_t depth)
{
    Unwinder *unwinder = chain->unwinder;
    bool is_return = mode == MODE_USER && depth > 0;
    /* After a call that never returns, the return address may be past the function's end. */
    ImageOffset place = places_locate(chain->places, chain->sample, mode, entry - (depth > 0));
    if (place.image == UNMAPPED_IMAGE)
        place = locate_unmapped(chain, is_return, entry - 1);
    if (is_return) {
        /* A signal handler returns to the very start of a function, which never called it. */
        const Code *code = codes_get(task, &unwinder->codes, place.image);
        TRY(code);
        place.offset += code_trampoline(code, place.offset + 1) != NULL;
    }
    return vec_push(task, &chain->own->callers,
                    (Caller){place.offset, place.image, unwinder->has_link_register && depth == 1});
}

/* Until a function on AArch64 has saved its link register, the frame pointer is its caller's, and
 * so the chain lacks that caller. perf records the register, and the rules say if it is still
 * unsaved. */
static bool add_link_register(Task *task, const Chain *chain, uint64_t pc, uint64_t next_entry)
{
    const Abi *abi = chain->state->abi;
    uint64_t values[REGISTER_COUNT];
    ImageOffset place;
    if (!abi || abi->link == NO_REGISTER ||
        !(user_state_registers(chain->state, values) >> abi->link & 1) ||
        (uint32_t)values[abi->link] == (uint32_t)next_entry || /* with or without a signature */
        !locate_code(chain->places, chain->sample, false, pc, &place))
        return true;
    const Site *site = sites_find(task, &chain->own->sites, abi, place, true);
    TRY(site);
    if (site->kind != SITE_RULES || rules_find(site->rules, abi->link).kind != RULE_SAME)
        return true;
    return add_entry(task, chain, MODE_USER, values[abi->link], 1);
}

static bool read_chain(Task *task, Chain *chain, size_t limit)
{
    const Store *store = chain->unwinder->store;
    const Sample *sample = chain->sample;
    Cursor entries = {sample->chain, (size_t)sample->chain_size * 8, store->big_endian, false};
    unsigned mode = sample->mode;
    size_t count = 0; /* The first is the sampled instruction again, give or take skid. */
    size_t depth = 0; /* within a context, whose first entry is where it was interrupted */
    bool may_defer = true;
    while (entries.left) {
        uint64_t entry = cursor_u64(&entries);
        if (entry == (uint64_t)CHAIN_USER_DEFERRED && may_defer) {
            entries = store_deferred_chain(store, sample->tid, cursor_u64(&entries));
            if (!entries.left)
                return note_truncation(task, chain->own, CAUSE_OTHER, 0);
            may_defer = false;
            entry = (uint64_t)CHAIN_USER;
        }
        if (entry >= (uint64_t)CHAIN_FIRST_MARKER) {
            mode = entry == (uint64_t)CHAIN_KERNEL ? MODE_KERNEL
                   : entry == (uint64_t)CHAIN_USER ? MODE_USER
                                                   : MODE_HYPERVISOR;
            depth = 0;
            continue;
        }
        Cursor rest = entries;
        uint64_t next = cursor_u64(&rest);
        bool repeats = chain->unwinder->has_link_register && depth == 1
                           ? entry == next
                           : count == 0 && (mode == sample->mode || entry == sample->ip);
        if (entry && !repeats)
            TRY(add_entry(task, chain, mode, entry, depth));
        chain->has_user_part |= mode == MODE_USER;
        if (chain->has_user_part && chain->stops_at_user)
            return true;
        if (mode == MODE_USER && depth == 0)
            TRY(add_link_register(task, chain, entry, next));
        count++;
        depth++;
    }
    return count != limit || note_truncation(task, chain->own, CAUSE_LONG_CHAIN, 0);
}

bool unwinder_find_callers(Task *task, Unwinder *unwinder, size_t worker, Places *places,
                           const Sample *sample)
{
    WorkerUnwinder *own = &unwinder->workers[worker];
    own->callers.size = 0;
    own->is_truncated = false;
    own->samples++;
    const Event *event = &unwinder->store->events->list.items[sample->rest.event];
    UserState state = store_user_state(unwinder->store, sample);
    Chain chain = {unwinder, own,    places,
                   sample,   &state, .stops_at_user = event_has_call_stack(event)};
    TRY(read_chain(task, &chain,
                   event->max_chain_size ? event->max_chain_size : USUAL_CHAIN_LIMIT));
    if (chain.stops_at_user && !own->is_truncated)
        return add_branch_calls(task, unwinder, own, places, sample,
                                chain.has_user_part || sample->mode == MODE_USER);
    if (chain.has_user_part || own->is_truncated)
        return true;
    bool has_dump = state.is_present && event->sample_type & SAMPLE_STACK_USER;
    if (has_dump && state.abi)
        return unwind_dump(task, own, places, sample, &state);
    return !has_dump || note_truncation(task, own, CAUSE_UNSUPPORTED, 0);
}
