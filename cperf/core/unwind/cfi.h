/* Call frame information: the rules that give a caller's registers from its callee's. */
#pragma once

#include "elf/abi.h"
#include "elf/eh_frame.h"

/* The CFA, or canonical frame address, is the stack pointer's value just before the call. */
enum { CFA = REGISTER_COUNT };

typedef enum {
    RULE_SAME,
    RULE_UNDEFINED,
    RULE_VALUE, /* `base` plus `offset`, or else the expression's result */
    RULE_SAVED, /* in memory at that address */
} RuleKind;

typedef struct {
    const uint8_t *expression; /* or NULL */
    int32_t offset;            /* or the expression's size */
    uint8_t kind;
    uint8_t base; /* a register, or CFA */
} Rule;

/* For one address. All zeros leaves each register as it is, and has no CFA. */
typedef struct {
    Rule rules[REGISTER_COUNT + 1];
    Rule plain_cfa; /* the last that was no expression, which half a definition changes */
    uint8_t return_register;
    bool is_signal_frame; /* Then the caller was interrupted, and made no call. */
} RuleRow;

/* Runs a frame's programs up to an address. False if they are damaged, or of an unknown kind. */
bool cfi_run(const FrameDescription *frame, uint64_t address, RuleRow *row);
