/* A function that has no frame of its own leaves the frame pointer at some caller's, and following
 * it would skip that caller. So where the code can be read, the calls before the possible return
 * addresses are looked at, for the one whose target is the function that the pc is in. */
#include "unwind/frame_pointer.h"

enum { MAX_SCANNED_WORDS = 256, LONGEST_FRAMELESS_FUNCTION = 4096, LARGEST_FRAME = 1 << 20 };

bool locate_code(Places *places, const Sample *sample, bool may_be_signed, uint64_t address,
                 ImageOffset *place)
{
    /* A signature fills the bits above the address, whose width the recording doesn't give. */
    static const unsigned WIDTHS[] = {64, 48, 47, 42, 39};
    for (size_t i = 0; i < (may_be_signed ? COUNT_OF(WIDTHS) : 1); i++) {
        uint64_t plain = address & UINT64_MAX >> (64 - WIDTHS[i]);
        const Place *found = places_find(places, sample, MODE_USER, plain);
        *place = (ImageOffset){plain + found->bias, found->image};
        if (found->is_code)
            return true;
    }
    return false;
}

/* What is before a word, if that is taken for a return address. */
typedef struct {
    bool is_code;
    bool is_inside; /* the pc's own function */
    bool is_direct;
    /* From its target up to the pc, if the target may be the pc's function; else FAR. Where there
     * are no symbols, the nearest such target is the best guess at the function's start. */
    uint64_t distance;
} Call;

#define FAR UINT64_MAX

static Call call_before(const Unwinding *unwinding, const Site *site, uint32_t image, uint64_t word)
{
    const Code *code = site->code;
    const Elf *elf = &code->file->elf;
    ImageOffset place;
    Call call = {
        locate_code(unwinding->places, unwinding->sample, code->abi->signs_addresses, word, &place),
        .distance = FAR};
    Cursor bytes = cursor_range(elf->file, place.offset - 8, 8);
    uint64_t address;
    if (!call.is_code || place.image != image || bytes.overrun ||
        !elf_code_address(elf, place.offset - 1, &address))
        return call;
    int64_t distance;
    call.is_direct = code->abi->direct_call(bytes.at, &distance);
    uint64_t target = address + 1 + (uint64_t)distance;
    Extent function = code_function_around(code, site->address).code;
    call.is_inside = extent_holds(function, address);
    if (call.is_direct && (function.end ? target == function.start
                                        : code_has_no_frame_between(code, target, site->address)))
        call.distance = function.end ? 0 : site->address - target;
    return call;
}

static void return_to(Registers *registers, uint64_t pc, uint64_t sp)
{
    const Abi *abi = registers->state->abi;
    registers->values[abi->pc] = pc;
    registers->values[abi->sp] = sp;
    registers->is_interrupted = false;
}

/* Whether a word of the frame is the return address of a call that is nearer than `own`. */
static bool has_nearer_call(const Unwinding *unwinding, const Site *site, uint32_t image, Call own,
                            uint64_t end)
{
    const UserState *state = unwinding->registers.state;
    size_t size = state->abi->word_size;
    uint64_t nearest = MIN(own.distance, LONGEST_FRAMELESS_FUNCTION);
    uint64_t at = unwinding->registers.values[state->abi->sp];
    end = MIN(end, at + MAX_SCANNED_WORDS * size);
    for (uint64_t word; nearest && at < end && user_state_read(state, at, &word); at += size)
        if (call_before(unwinding, site, image, word).distance < nearest)
            return true;
    return false;
}

/* What a frame pointer points at. */
typedef struct {
    uint64_t address;
    uint64_t saved_fp;
    uint64_t caller; /* 0 if there is no record */
} FrameRecord;

static FrameRecord read_record(Registers *registers)
{
    const Abi *abi = registers->state->abi;
    uint64_t sp = registers->values[abi->sp]; /* If it isn't known, it is at least this. */
    uint64_t fp = 0;
    registers_get(registers, abi->fp, &fp);
    FrameRecord record = {.address = fp + (uint64_t)(int64_t)abi->record_at};
    registers->has_left_dump = false;
    if (record.address - sp < LARGEST_FRAME &&
        registers_read(registers, record.address, &record.saved_fp))
        registers_read(registers, record.address + abi->word_size, &record.caller);
    return record;
}

typedef enum { HAS_FRAME, HAS_NO_FRAME, IS_IN_DOUBT } Verdict;

/* If the function has no frame, `first` gets its return address. */
static Verdict judge(const Unwinding *unwinding, const Site *site, uint32_t image,
                     FrameRecord record, uint64_t *first)
{
    const Registers *registers = &unwinding->registers;
    const Abi *abi = registers->state->abi;
    Call own = call_before(unwinding, site, image, record.caller);
    if (registers->is_interrupted) {
        *first = 0;
        if (abi->link == NO_REGISTER)
            user_state_read(registers->state, registers->values[abi->sp], first);
        else if (registers_get(registers, abi->link, first) && *first == record.caller)
            return HAS_FRAME;
        Call call = call_before(unwinding, site, image, *first);
        if (!call.is_inside && call.distance < MIN(own.distance, LONGEST_FRAMELESS_FUNCTION))
            return HAS_NO_FRAME;
        bool is_left_over = call.is_inside && call.distance == FAR;
        if (call.is_code && !is_left_over && call.distance <= own.distance)
            return IS_IN_DOUBT;
    }
    /* A call to another function may have gone on here by a jump, as V8's often do. That is
     * believed only in the middle of a chain. */
    if (own.is_direct && own.distance == FAR && !unwinding->follows_chain)
        return IS_IN_DOUBT;
    return has_nearer_call(unwinding, site, image, own, record.address) ? IS_IN_DOUBT : HAS_FRAME;
}

Step frame_pointer_step(Unwinding *unwinding, const Site *site, ImageOffset place)
{
    Registers *registers = &unwinding->registers;
    const Abi *abi = registers->state->abi;
    bool is_readable = site->code->file;
    if (is_readable && unwinding->follows_chain && registers->values[abi->fp] == 0)
        return STEP_OUTERMOST;
    FrameRecord record = read_record(registers);
    uint64_t first;
    Verdict verdict = is_readable ? judge(unwinding, site, place.image, record, &first) : HAS_FRAME;
    if (verdict == HAS_NO_FRAME) {
        uint64_t pushed = abi->link == NO_REGISTER ? abi->word_size : 0;
        return_to(registers, first, registers->values[abi->sp] + pushed);
        return STEP_DONE;
    }
    if (verdict == IS_IN_DOUBT || !record.caller)
        return STEP_FAILED;
    /* What the function did with the other registers is not known. */
    registers->known = (uint64_t)1 << abi->fp | (uint64_t)abi->record_ends_frame << abi->sp;
    registers->values[abi->fp] = record.saved_fp;
    return_to(registers, record.caller, record.address + 2 * (uint64_t)abi->word_size);
    unwinding->follows_chain = true;
    return STEP_DONE;
}
