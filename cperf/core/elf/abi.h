/* What unwinding must know of each architecture. Registers go by their DWARF numbers. */
#pragma once

#include "elf/elf.h"

/* Sets of registers are bits of a word, in which that of NO_REGISTER is never set. */
enum { REGISTER_COUNT = 48, NO_REGISTER = 63 };

/* The code that a signal handler returns to. */
typedef struct {
    const char *code;
    size_t code_size;
    /* The registers that the kernel saved, in a row, this far above the stack pointer. */
    int32_t saved_at;
    const uint8_t *saved;
    size_t saved_count;
} Trampoline;

typedef struct {
    uint16_t machine;
    uint8_t word_size;
    uint8_t pc;
    uint8_t sp;
    uint8_t fp;
    uint8_t link; /* NO_REGISTER where a call pushes its return address */
    /* From the frame pointer to the saved one, which the return address follows. */
    int8_t record_at;
    bool record_ends_frame;   /* so that the caller's stack starts right after it */
    bool signs_addresses;     /* in the top bits of return addresses */
    const uint8_t *from_perf; /* for each of perf's numbers */
    size_t perf_count;
    Trampoline trampolines[2];
    /* Given the 8 bytes before a return address: whether they end in a call that has its target in
     * it, and how far that is from the return address. */
    bool (*direct_call)(const uint8_t *bytes, int64_t *distance);
    /* Likewise: whether they may end in any other call. */
    bool (*indirect_call)(const uint8_t *bytes);
} Abi;

/* Of the 64-bit or 32-bit programs under a kernel with this `uname -m`, where NULL means this
 * machine's. It is NULL if cperf can't unwind them. */
const Abi *abi_of_process(const char *uname_machine, bool wide);
/* Likewise. */
const Abi *abi_of_file(Target target);
