#include "unwind/cfi.h"

#include "base/leb128.h"

/* The first three have an operand in their low six bits. */
enum {
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
};

enum { MAX_REMEMBERED = 8, MAX_PROGRAM_SIZE = 1 << 20 };

/* Damage sets `program.overrun`. */
typedef struct {
    const FrameDescription *frame;
    Cursor program;
    uint64_t location;
    RuleRow *row;
    const RuleRow *initial;
    RuleRow *remembered;
    size_t remembered_count;
} Machine;

static int32_t read_offset(Machine *machine, bool is_signed, bool is_factored)
{
    uint64_t factor = is_factored ? (uint64_t)machine->frame->data_alignment : 1;
    int64_t offset = (int64_t)(cursor_leb128(&machine->program, is_signed) * factor);
    machine->program.overrun |= offset != (int32_t)offset;
    return (int32_t)offset;
}

static uint8_t read_base(Machine *machine)
{
    uint64_t number = cursor_uleb128(&machine->program);
    return number < REGISTER_COUNT ? (uint8_t)number : NO_REGISTER;
}

static Rule read_cfa_offset(Machine *machine, RuleKind kind, bool is_signed)
{
    return (Rule){NULL, read_offset(machine, is_signed, true), (uint8_t)kind, CFA};
}

static Rule read_expression(Machine *machine, RuleKind kind)
{
    Cursor expression = cursor_take(&machine->program, cursor_uleb128(&machine->program));
    return (Rule){expression.at, (int32_t)expression.left, (uint8_t)kind, NO_REGISTER};
}

/* For the operations whose first operand is the register that they set. */
static Rule read_rule(Machine *machine, unsigned operation, uint64_t number)
{
    switch (operation) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        return read_cfa_offset(machine, RULE_SAVED, operation == CFA_OFFSET_EXTENDED_SF);
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        return read_cfa_offset(machine, RULE_VALUE, operation == CFA_VAL_OFFSET_SF);
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
        return number < REGISTER_COUNT ? machine->initial->rules[number] : (Rule){0};
    case CFA_UNDEFINED:
        return (Rule){.kind = RULE_UNDEFINED};
    case CFA_SAME_VALUE:
        return (Rule){.kind = RULE_SAME};
    case CFA_REGISTER:
        return (Rule){.kind = RULE_VALUE, .base = read_base(machine)};
    case CFA_EXPRESSION:
        return read_expression(machine, RULE_SAVED);
    case CFA_VAL_EXPRESSION:
        return read_expression(machine, RULE_VALUE);
    default:
        machine->program.overrun = true;
        return (Rule){0};
    }
}

static void define_cfa(Machine *machine, unsigned operation)
{
    Rule *cfa = &machine->row->plain_cfa;
    bool is_signed = operation == CFA_DEF_CFA_SF || operation == CFA_DEF_CFA_OFFSET_SF;
    bool has_both = operation == CFA_DEF_CFA || operation == CFA_DEF_CFA_SF;
    if (has_both || operation == CFA_DEF_CFA_REGISTER)
        *cfa = (Rule){NULL, cfa->offset, RULE_VALUE, read_base(machine)};
    if (operation != CFA_DEF_CFA_REGISTER)
        cfa->offset = read_offset(machine, is_signed, is_signed);
    machine->row->rules[CFA] = *cfa;
}

static void advance(Machine *machine, uint64_t distance)
{
    machine->location += distance * machine->frame->code_alignment;
}

static void run_operation(Machine *machine)
{
    Cursor *program = &machine->program;
    unsigned byte = cursor_u8(program);
    unsigned operation = byte < CFA_ADVANCE_LOC ? byte : byte & 0xc0;
    switch (operation) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* Signatures are stripped whether or not the rules tell of them. */
    case CFA_NEGATE_RA_STATE_WITH_PC:
        break;
    case CFA_GNU_ARGS_SIZE:
        cursor_uleb128(program);
        break;
    case CFA_ADVANCE_LOC:
        advance(machine, byte & 0x3f);
        break;
    case CFA_ADVANCE_LOC1:
        advance(machine, cursor_u8(program));
        break;
    case CFA_ADVANCE_LOC2:
        advance(machine, cursor_u16(program));
        break;
    case CFA_ADVANCE_LOC4:
        advance(machine, cursor_u32(program));
        break;
    case CFA_REMEMBER_STATE:
        program->overrun |= machine->remembered_count == MAX_REMEMBERED;
        if (!program->overrun)
            machine->remembered[machine->remembered_count++] = *machine->row;
        break;
    case CFA_RESTORE_STATE:
        program->overrun |= machine->remembered_count == 0;
        if (!program->overrun)
            *machine->row = machine->remembered[--machine->remembered_count];
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
        define_cfa(machine, operation);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        machine->row->rules[CFA] = read_expression(machine, RULE_VALUE);
        break;
    default: {
        uint64_t number = byte < CFA_ADVANCE_LOC ? cursor_uleb128(program) : byte & 0x3f;
        Rule rule = read_rule(machine, operation, number);
        /* The others are vector registers and the like, which no caller's address depends on. */
        if (number < REGISTER_COUNT)
            machine->row->rules[number] = rule;
    }
    }
}

bool cfi_run(const FrameDescription *frame, uint64_t address, RuleRow *row)
{
    *row = (RuleRow){.return_register = (uint8_t)frame->return_register,
                     .is_signal_frame = frame->is_signal_frame};
    RuleRow initial;
    RuleRow remembered[MAX_REMEMBERED];
    Machine machine = {frame, .location = frame->code.start, .row = row, .initial = &initial,
                       .remembered = remembered};
    for (size_t i = 0; i < COUNT_OF(frame->programs); i++) {
        initial = *row;
        machine.program = frame->programs[i];
        machine.program.overrun |= machine.program.left > MAX_PROGRAM_SIZE;
        while (machine.program.left && !machine.program.overrun && machine.location <= address)
            run_operation(&machine);
        if (machine.program.overrun)
            return false;
    }
    return frame->return_register < REGISTER_COUNT && row->rules[CFA].kind == RULE_VALUE;
}
