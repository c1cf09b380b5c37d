/* The user's registers in a sample, and the dump of the top of the user's stack. */
#pragma once

#include "elf/abi.h"
#include "perfdata/samples.h"

enum { DUMP_BLOCK_SIZE = 512 };

typedef struct {
    bool is_present; /* A kernel thread has none. */
    const Abi *abi;  /* NULL if the architecture is unknown, and then nothing below is set */
    Cursor registers;
    uint64_t register_mask;
    uint64_t stack_start; /* the stack pointer */
    uint32_t stack_size;
    bool is_full; /* so that the stack may go on past the dump */
    const uint8_t *stack;
    bool is_packed; /* Then `stack` has a uint32_t for each block: how far before `stack` it is. */
} UserState;

UserState user_state_decode(const Event *event, const char *arch, bool big_endian,
                            SampleRest bytes);

/* The weight, which follows the registers and the dump. `rest` is what follows the chain. */
uint64_t user_state_weight_after(const Event *event, Cursor rest);

/* Stores the registers at their DWARF numbers, and returns a bit for each. */
uint64_t user_state_registers(const UserState *state, uint64_t values[REGISTER_COUNT]);

/* Reads a word of the stack. False if it isn't in the dump. */
HOT_INLINE bool user_state_read(const UserState *state, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - state->stack_start;
    size_t size = state->abi->word_size;
    if (offset >= state->stack_size || state->stack_size - offset < size || address & (size - 1))
        return false;
    const uint8_t *at;
    if (state->is_packed) {
        uint64_t block = (offset + state->stack_start % DUMP_BLOCK_SIZE) / DUMP_BLOCK_SIZE;
        uint32_t back = load_u32(state->stack + 4 * block, HOST_IS_BIG_ENDIAN);
        at = state->stack - back + address % DUMP_BLOCK_SIZE;
    } else {
        at = state->stack + offset;
    }
    bool big_endian = state->registers.big_endian;
    *value = size == 8 ? load_u64(at, big_endian) : load_u32(at, big_endian);
    return true;
}

/* Each frame's place depends on the last, so the processor won't fetch a dump ahead by itself.
 * `*fetched` is how much of it has been asked for. */
HOT_INLINE void user_state_prefetch(const UserState *state, uint64_t sp, size_t *fetched)
{
    enum { AHEAD = 1024, LINE = 64 };
    uint64_t offset = sp - state->stack_start;
    if (state->is_packed || offset >= state->stack_size)
        return;
    size_t end = (size_t)MIN(offset + AHEAD, state->stack_size);
    for (*fetched = MAX(*fetched, (size_t)offset); *fetched < end; *fetched += LINE)
        __builtin_prefetch(state->stack + *fetched);
}

/* Makes dumps small for the spool. Most of a stack is as it was in the thread's last sample, so a
 * dump is cut into blocks, and each is stored only once. All zeros is a new packer. */
typedef struct {
    struct StoredBlock *blocks; /* by a hash of the address */
    Buffer packed;
} DumpPacker;

/* Fills `packed`, which the caller must store at `position` in a run of bytes that holds all since
 * the last dump_packer_forget. */
bool dump_pack(Task *task, DumpPacker *packer, const UserState *state, size_t position);
void dump_packer_forget(DumpPacker *packer);
void dump_packer_destroy(DumpPacker *packer);
