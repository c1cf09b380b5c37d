/* The registers of one frame, and the step from them to its caller's. */
#pragma once

#include "perfdata/user_state.h"
#include "unwind/cfi.h"

typedef struct {
    const UserState *state;
    uint64_t values[REGISTER_COUNT + 1]; /* the last is the CFA */
    uint64_t known;                      /* a bit for each */
    bool is_interrupted;                 /* If not, the pc is a return address. */
    bool has_left_dump;                  /* whether something past the dump's end was wanted */
} Registers;

/* A RuleRow, with only the rules that change something. */
typedef struct {
    Rule cfa;
    uint8_t return_register;
    bool is_signal_frame;
    uint8_t count;
    struct {
        Rule rule;
        uint8_t number;
    } changes[];
} Rules;

const Rules *rules_create(Task *task, Arena *arena, const RuleRow *row);
/* The rule for a register. */
Rule rules_find(const Rules *rules, unsigned number);

/* These return false, which is no error, if the value isn't known. */

static inline bool registers_get(const Registers *registers, unsigned number, uint64_t *value)
{
    if (!(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

HOT_INLINE bool registers_read(Registers *registers, uint64_t address, uint64_t *value)
{
    const UserState *state = registers->state;
    if (user_state_read(state, address, value))
        return true;
    registers->has_left_dump |= address + 8 > state->stack_start + state->stack_size;
    return false;
}

/* Evaluates a rule's DWARF expression, which starts with the CFA on its stack if that is known. */
bool expression_evaluate(Registers *registers, const Rule *rule, uint64_t *result);

typedef enum { STEP_DONE, STEP_OUTERMOST, STEP_FAILED } Step;

/* Makes the registers those of the caller. */
Step registers_step(Registers *registers, const Rules *rules);
