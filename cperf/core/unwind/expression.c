/* The DWARF expressions that rules use for PLT stubs, signal frames and realigned stacks. */
#include "unwind/registers.h"

#include "base/leb128.h"

enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08, /* then signed, and the same for 2, 4 and 8 bytes */
    OP_CONST8S = 0x0f,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_DUP = 0x12,
    OP_DROP = 0x13,
    OP_OVER = 0x14,
    OP_PICK = 0x15,
    OP_SWAP = 0x16,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_NEG = 0x1f,
    OP_NOT = 0x20,
    OP_OR = 0x21,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_SHR = 0x25,
    OP_XOR = 0x27,
    OP_BRA = 0x28,
    OP_EQ = 0x29,
    OP_GE = 0x2a,
    OP_GT = 0x2b,
    OP_LE = 0x2c,
    OP_LT = 0x2d,
    OP_NE = 0x2e,
    OP_SKIP = 0x2f,
    OP_LIT0 = 0x30,
    OP_BREG0 = 0x70,
    OP_BREGX = 0x92,
    OP_NOP = 0x96,
};

enum { MAX_STEPS = 256, MAX_DEPTH = 32, MAX_SIZE = 1024 };

/* Any failure sets `rest.overrun`. */
typedef struct {
    Registers *registers;
    Cursor whole;
    Cursor rest;
    uint64_t stack[MAX_DEPTH];
    size_t depth;
} Evaluation;

static void push(Evaluation *evaluation, uint64_t value)
{
    bool is_wide = evaluation->registers->state->abi->word_size == 8;
    evaluation->rest.overrun |= evaluation->depth == MAX_DEPTH;
    if (evaluation->depth < MAX_DEPTH)
        evaluation->stack[evaluation->depth++] = is_wide ? value : (uint32_t)value;
}

static uint64_t peek(Evaluation *evaluation, size_t below_top)
{
    size_t index = evaluation->depth - 1 - below_top; /* It wraps if there are too few. */
    evaluation->rest.overrun |= index >= MAX_DEPTH;
    return index < MAX_DEPTH ? evaluation->stack[index] : 0;
}

static uint64_t pop(Evaluation *evaluation)
{
    uint64_t value = peek(evaluation, 0);
    evaluation->depth -= evaluation->depth > 0;
    return value;
}

static uint64_t read_constant(Cursor *rest, unsigned operation)
{
    unsigned bits = 8U << (operation - OP_CONST1U) / 2;
    uint64_t value = bits == 8    ? cursor_u8(rest)
                     : bits == 16 ? cursor_u16(rest)
                     : bits == 32 ? cursor_u32(rest)
                                  : cursor_u64(rest);
    return operation & 1 ? sign_extend(value, bits) : value;
}

static uint64_t combine(Evaluation *evaluation, unsigned operation)
{
    uint64_t right = pop(evaluation);
    uint64_t left = pop(evaluation);
    int order = evaluation->registers->state->abi->word_size == 8
                    ? COMPARE((int64_t)left, (int64_t)right)
                    : COMPARE((int32_t)left, (int32_t)right);
    /* clang-format off */
    switch (operation) {
    case OP_AND: return left & right;
    case OP_MINUS: return left - right;
    case OP_MUL: return left * right;
    case OP_OR: return left | right;
    case OP_PLUS: return left + right;
    case OP_SHL: return right < 64 ? left << right : 0;
    case OP_SHR: return right < 64 ? left >> right : 0;
    case OP_XOR: return left ^ right;
    case OP_EQ: return order == 0;
    case OP_GE: return order >= 0;
    case OP_GT: return order > 0;
    case OP_LE: return order <= 0;
    case OP_LT: return order < 0;
    case OP_NE: return order != 0;
    default: evaluation->rest.overrun = true; return 0;
    }
    /* clang-format on */
}

/* For the operations that push one value. */
static uint64_t compute(Evaluation *evaluation, unsigned operation)
{
    Cursor *rest = &evaluation->rest;
    uint64_t value = 0;
    if (operation - OP_LIT0 < 32)
        return operation - OP_LIT0;
    if (operation >= OP_CONST1U && operation <= OP_CONST8S)
        return read_constant(rest, operation);
    if (operation - OP_BREG0 < 32 || operation == OP_BREGX) {
        uint64_t number = operation == OP_BREGX ? cursor_uleb128(rest) : operation - OP_BREG0;
        if (number >= REGISTER_COUNT ||
            !registers_get(evaluation->registers, (unsigned)number, &value))
            rest->overrun = true;
        return value + cursor_leb128(rest, true);
    }
    switch (operation) {
    case OP_DEREF:
        if (!registers_read(evaluation->registers, pop(evaluation), &value))
            rest->overrun = true;
        return value;
    case OP_CONSTU:
    case OP_CONSTS:
        return cursor_leb128(rest, operation == OP_CONSTS);
    case OP_DUP:
    case OP_OVER:
        return peek(evaluation, operation == OP_OVER);
    case OP_PICK:
        return peek(evaluation, cursor_u8(rest));
    case OP_SWAP: {
        uint64_t top = pop(evaluation);
        value = pop(evaluation);
        push(evaluation, top);
        return value;
    }
    case OP_NEG:
        return -pop(evaluation);
    case OP_NOT:
        return ~pop(evaluation);
    case OP_PLUS_UCONST:
        value = pop(evaluation);
        return value + cursor_uleb128(rest);
    default:
        return combine(evaluation, operation);
    }
}

static void jump(Evaluation *evaluation, bool is_taken)
{
    Cursor *rest = &evaluation->rest;
    int64_t distance = (int16_t)cursor_u16(rest);
    uint64_t target = evaluation->whole.left - rest->left + (uint64_t)distance;
    if (is_taken && !rest->overrun)
        *rest = cursor_from(evaluation->whole, target);
}

bool expression_evaluate(Registers *registers, const Rule *rule, uint64_t *result)
{
    Cursor whole = {rule->expression, (size_t)rule->offset, registers->state->registers.big_endian,
                    .overrun = rule->offset > MAX_SIZE};
    Evaluation evaluation = {registers, whole, whole, .depth = 0};
    Cursor *rest = &evaluation.rest;
    if (registers_get(registers, CFA, result))
        push(&evaluation, *result);
    for (int steps = 0; rest->left && !rest->overrun && steps < MAX_STEPS; steps++) {
        unsigned operation = cursor_u8(rest);
        if (operation == OP_SKIP || operation == OP_BRA)
            jump(&evaluation, operation == OP_SKIP || pop(&evaluation));
        else if (operation == OP_DROP)
            pop(&evaluation);
        else if (operation != OP_NOP)
            push(&evaluation, compute(&evaluation, operation));
    }
    *result = pop(&evaluation);
    return !rest->left && !rest->overrun;
}
