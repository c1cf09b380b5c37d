#include "unwind/registers.h"

const Rules *rules_create(Task *task, Arena *arena, const RuleRow *row)
{
    size_t count = 0;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        count += row->rules[i].kind != RULE_SAME;
    Rules *rules = arena_reserve(task, arena, 1, sizeof *rules + count * sizeof *rules->changes);
    if (!rules)
        return NULL;
    *rules = (Rules){row->rules[CFA], row->return_register, row->is_signal_frame, .count = 0};
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        if (row->rules[i].kind != RULE_SAME) {
            rules->changes[rules->count].rule = row->rules[i];
            rules->changes[rules->count++].number = (uint8_t)i;
        }
    }
    return rules;
}

Rule rules_find(const Rules *rules, unsigned number)
{
    for (size_t i = 0; i < rules->count; i++)
        if (rules->changes[i].number == number)
            return rules->changes[i].rule;
    return (Rule){.kind = RULE_SAME};
}

/* The value that a rule gives, or the address that it reads. */
HOT_INLINE bool evaluate(Registers *registers, const Rule *rule, uint64_t *value)
{
    if (rule->expression)
        return expression_evaluate(registers, rule, value);
    if (!registers_get(registers, rule->base, value))
        return false;
    *value += (uint64_t)(int64_t)rule->offset;
    return true;
}

HOT_INLINE bool apply(Registers *registers, const Rule *rule, unsigned number, uint64_t *value)
{
    if (rule->kind == RULE_UNDEFINED || !evaluate(registers, rule, value))
        return false;
    if (rule->kind == RULE_VALUE)
        return true;
    /* x86 compilers don't describe an epilogue's pops. A slot below the stack pointer has been
     * popped, so its register has the caller's value again. */
    const UserState *state = registers->state;
    if (*value < state->stack_start && number != state->abi->pc)
        return registers_get(registers, number, value);
    return registers_read(registers, *value, value);
}

static bool find_cfa(Registers *registers, const Rules *rules, uint64_t *cfa)
{
    if (evaluate(registers, &rules->cfa, cfa))
        return true;
    /* On AArch64, a step by frame pointer doesn't give the stack pointer. But the frame pointer
     * points at where this function saved the one before, and the rules say how far that is from
     * the CFA. */
    const Abi *abi = registers->state->abi;
    Rule saved = rules_find(rules, abi->fp);
    if (rules->is_signal_frame || rules->cfa.base != abi->sp || saved.kind != RULE_SAVED ||
        saved.base != CFA || !registers_get(registers, abi->fp, cfa))
        return false;
    *cfa -= (uint64_t)(int64_t)saved.offset;
    return true;
}

Step registers_step(Registers *registers, const Rules *rules)
{
    const Abi *abi = registers->state->abi;
    uint64_t *values = registers->values;
    registers->has_left_dump = false;
    Rule return_rule = rules_find(rules, rules->return_register);
    if (return_rule.kind == RULE_UNDEFINED)
        return STEP_OUTERMOST;
    /* A call overwrites the link register, so only a function that has made none can rely on it. */
    if (return_rule.kind == RULE_SAME &&
        (!registers->is_interrupted || rules->return_register == abi->pc))
        return STEP_FAILED;
    uint64_t cfa;
    if (!find_cfa(registers, rules, &cfa))
        return STEP_FAILED;
    /* Each frame is above the last. Only a signal can come on another stack. */
    uint64_t sp;
    if (registers_get(registers, abi->sp, &sp) && !rules->is_signal_frame &&
        cfa < sp + !registers->is_interrupted)
        return STEP_FAILED;
    values[CFA] = cfa;
    registers->known |= (uint64_t)1 << CFA;

    /* All rules read the callee's values, so none is stored until all have been worked out. */
    uint64_t results[REGISTER_COUNT];
    uint64_t known = (registers->known & ~((uint64_t)1 << CFA)) | (uint64_t)1 << abi->sp;
    for (size_t i = 0; i < rules->count; i++) {
        unsigned number = rules->changes[i].number;
        results[i] = 0;
        bool is_known = apply(registers, &rules->changes[i].rule, number, &results[i]);
        known = (known & ~((uint64_t)1 << number)) | (uint64_t)is_known << number;
    }
    values[abi->sp] = cfa;
    for (size_t i = 0; i < rules->count; i++)
        values[rules->changes[i].number] = results[i];
    registers->known = known;
    registers->is_interrupted = rules->is_signal_frame;
    return registers_get(registers, rules->return_register, &values[abi->pc]) ? STEP_DONE
                                                                              : STEP_FAILED;
}
