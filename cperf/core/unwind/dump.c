/* Following a stack dump from frame to frame. */
#include "unwind/unwinder.h"

#include "unwind/frame_pointer.h"

/* More frames than the largest dump has words. Only signal frames could go round in a circle. */
enum { MAX_DEPTH = 1 << 14 };

static Step take_step(Unwinding *unwinding, const Site *site, ImageOffset place)
{
    if (site->kind == SITE_NO_RULES)
        return frame_pointer_step(unwinding, site, place);
    unwinding->follows_chain = false;
    if (site->kind == SITE_RULES)
        return registers_step(&unwinding->registers, site->rules);
    return site->kind == SITE_OUTERMOST ? STEP_OUTERMOST : STEP_FAILED;
}

static Cause cause_of(const Unwinding *unwinding, SiteKind kind)
{
    const Registers *registers = &unwinding->registers;
    if (kind == SITE_NO_FILE)
        return CAUSE_NO_FILE;
    if (kind != SITE_DEAD_END && registers->has_left_dump && registers->state->is_full)
        return CAUSE_SHORT_DUMP;
    return kind == SITE_NO_RULES && !unwinding->follows_chain ? CAUSE_NO_RULES : CAUSE_OTHER;
}

bool unwind_dump(Task *task, WorkerUnwinder *own, Places *places, const Sample *sample,
                 const UserState *state)
{
    const Abi *abi = state->abi;
    Unwinding unwinding = {places, sample, .registers = {state, .is_interrupted = true}};
    Registers *registers = &unwinding.registers;
    registers->known = user_state_registers(state, registers->values);
    ImageOffset place = {0};
    SiteKind kind = SITE_RULES;
    size_t fetched = 0;
    for (size_t depth = 0; depth < MAX_DEPTH; depth++) {
        user_state_prefetch(state, registers->values[abi->sp], &fetched);
        ImageOffset next;
        if (!locate_code(places, sample, abi->signs_addresses, registers->values[abi->pc], &next))
            break;
        const Site *site = sites_find(task, &own->sites, abi, next, registers->is_interrupted);
        TRY(site);
        /* The register was no frame pointer, and led to a pointer to a function, say. */
        if (kind == SITE_NO_RULES && site->follows_no_call) {
            unwinding.follows_chain = false;
            break;
        }
        place = next;
        /* In user mode, the first is the sampled instruction again, give or take skid. */
        bool is_after_call = !registers->is_interrupted && !site->is_trampoline;
        if (depth > 0 || sample->mode != MODE_USER)
            TRY(vec_push(task, &own->callers,
                         (Caller){place.offset - is_after_call, place.image, .is_link = false}));
        kind = site->kind;
        Step step = take_step(&unwinding, site, place);
        if (step == STEP_OUTERMOST)
            return true;
        if (step == STEP_FAILED)
            break;
    }
    Cause cause = cause_of(&unwinding, kind);
    bool has_culprit = cause == CAUSE_NO_FILE || cause == CAUSE_NO_RULES;
    return note_truncation(task, own, cause, has_culprit ? place.image : 0);
}
