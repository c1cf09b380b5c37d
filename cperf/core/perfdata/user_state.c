#include "perfdata/user_state.h"

#include "perfdata/branch_stack.h"

enum { STORED_BLOCK_BITS = 12, MAX_BLOCKS = UINT16_MAX / DUMP_BLOCK_SIZE + 2 };

/* A packed state is the registers' kind and the registers as perf has them, then this, the blocks
 * that are new, and the table of all blocks. */
typedef struct {
    uint32_t stack_size;
    uint32_t new_size : 31;
    uint32_t is_full : 1;
} PackedHeader;

typedef struct StoredBlock {
    size_t position; /* 0 if there is none */
    uint8_t bytes[DUMP_BLOCK_SIZE];
} StoredBlock;

uint64_t user_state_weight_after(const Event *event, Cursor rest)
{
    take_branch_stack(event, false, &rest);
    if (event->sample_type & SAMPLE_REGS_USER && cursor_u64(&rest) != REGISTERS_NONE)
        cursor_take(&rest, 8 * (uint64_t)__builtin_popcountll(event->user_registers));
    if (event->sample_type & SAMPLE_STACK_USER && cursor_take(&rest, cursor_u64(&rest)).left)
        cursor_u64(&rest); /* how much of the dump is used */
    uint64_t weight = cursor_u64(&rest);
    /* The struct's other half has the latencies of the instruction. */
    return event->sample_type & SAMPLE_WEIGHT_STRUCT ? (uint32_t)weight : weight;
}

static void read_dump(Cursor rest, UserState *state)
{
    Cursor dump = cursor_take(&rest, cursor_u64(&rest));
    uint64_t used = cursor_u64(&rest);
    state->stack = dump.at;
    state->stack_size = (uint32_t)MIN(used, dump.left);
    state->is_full = dump.left && used >= dump.left;
}

static void read_packed_dump(Cursor rest, UserState *state)
{
    PackedHeader header;
    memcpy(&header, rest.at, sizeof header);
    state->stack = rest.at + sizeof header + header.new_size;
    state->stack_size = header.stack_size;
    state->is_full = header.is_full;
    state->is_packed = true;
}

UserState user_state_decode(const Event *event, const char *arch, bool big_endian, SampleRest bytes)
{
    if (!(event->sample_type & SAMPLE_REGS_USER))
        return (UserState){0};
    Cursor rest = {bytes.at, bytes.size, big_endian, false};
    take_branch_stack(event, bytes.is_packed, &rest);
    uint64_t kind = bytes.is_packed ? cursor_u8(&rest) : cursor_u64(&rest);
    UserState state = {kind != REGISTERS_NONE, .register_mask = event->user_registers};
    state.registers = cursor_take(&rest, 8 * (uint64_t)__builtin_popcountll(state.register_mask));
    if (!rest.overrun && (kind == REGISTERS_32 || kind == REGISTERS_64))
        state.abi = abi_of_process(arch, kind == REGISTERS_64);
    uint64_t values[REGISTER_COUNT];
    if (!state.abi || !(event->sample_type & SAMPLE_STACK_USER) ||
        !(user_state_registers(&state, values) >> state.abi->sp & 1))
        return state;
    state.stack_start = values[state.abi->sp];
    if (bytes.is_packed)
        read_packed_dump(rest, &state);
    else
        read_dump(rest, &state);
    return state;
}

uint64_t user_state_registers(const UserState *state, uint64_t values[REGISTER_COUNT])
{
    const Abi *abi = state->abi;
    Cursor rest = state->registers;
    uint64_t known = 0;
    for (uint64_t mask = state->register_mask; mask; mask &= mask - 1) {
        size_t number = (size_t)__builtin_ctzll(mask);
        uint64_t value = cursor_u64(&rest);
        if (number >= abi->perf_count || abi->from_perf[number] == NO_REGISTER)
            continue;
        values[abi->from_perf[number]] = abi->word_size == 8 ? value : (uint32_t)value;
        known |= (uint64_t)1 << abi->from_perf[number];
    }
    return known;
}

/* Appends the blocks that are new, and gives the position of each block. */
static bool pack_blocks(Task *task, DumpPacker *packer, const UserState *state, size_t position,
                        size_t positions[MAX_BLOCKS], size_t *count)
{
    if (state->stack_size && !packer->blocks)
        TRY(packer->blocks = allocate(task, 1 << STORED_BLOCK_BITS, sizeof(StoredBlock)));
    for (size_t done = 0, size; done < state->stack_size; done += size) {
        uint64_t address = state->stack_start + done;
        size_t skipped = address % DUMP_BLOCK_SIZE;
        size = MIN(DUMP_BLOCK_SIZE - skipped, state->stack_size - done);
        uint64_t hash = address / DUMP_BLOCK_SIZE * 0x9e3779b97f4a7c15U;
        StoredBlock *block = &packer->blocks[hash >> (64 - STORED_BLOCK_BITS)];
        if (!block->position || memcmp(block->bytes + skipped, state->stack + done, size) != 0) {
            memcpy(block->bytes + skipped, state->stack + done, size);
            block->position = position + packer->packed.size;
            TRY(buffer_append(task, &packer->packed, block->bytes, DUMP_BLOCK_SIZE));
        }
        positions[(*count)++] = block->position;
    }
    return true;
}

bool dump_pack(Task *task, DumpPacker *packer, const UserState *state, size_t position)
{
    Buffer *packed = &packer->packed;
    packed->size = 0;
    if (!state->abi) /* A kind without registers says that there were some, of no use. */
        return !state->is_present || vec_push(task, packed, REGISTERS_64 + 1);
    TRY(vec_push(task, packed, state->abi->word_size == 8 ? REGISTERS_64 : REGISTERS_32));
    TRY(buffer_append(task, packed, state->registers.at, state->registers.left));
    size_t header_at = packed->size;
    PackedHeader header = {state->stack_size, .is_full = state->is_full};
    TRY(buffer_append(task, packed, &header, sizeof header));

    size_t positions[MAX_BLOCKS];
    size_t count = 0;
    TRY(pack_blocks(task, packer, state, position, positions, &count));
    size_t table_at = packed->size;
    header.new_size = (table_at - header_at - sizeof header) & INT32_MAX;
    memcpy(packed->items + header_at, &header, sizeof header);
    uint32_t table[MAX_BLOCKS];
    for (size_t i = 0; i < count; i++)
        table[i] = (uint32_t)(position + table_at - positions[i]);
    return buffer_append(task, packed, table, count * sizeof *table);
}

void dump_packer_forget(DumpPacker *packer)
{
    for (size_t i = 0; packer->blocks && i < 1 << STORED_BLOCK_BITS; i++)
        packer->blocks[i].position = 0;
}

void dump_packer_destroy(DumpPacker *packer)
{
    free(packer->blocks);
    free(packer->packed.items);
}
