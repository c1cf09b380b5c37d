#include "elf/abi.h"

#include "elf/arch.h"

#define NO NO_REGISTER
#define CODE(text) text, sizeof(text) - 1

static const uint8_t IN_ORDER[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                   16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
                                   32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46};

/* perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, the flags, six segments, and r8 to r15. */
static const uint8_t X86_64_FROM_PERF[] = {0,  3,  2,  1,  4, 5, 6,  7,  16, NO, NO, NO,
                                           NO, NO, NO, NO, 8, 9, 10, 11, 12, 13, 14, 15};
static const uint8_t I386_FROM_PERF[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};
static const uint8_t X86_64_SIGNAL[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16};
static const uint8_t I386_SIGNAL[] = {7, 6, 5, 4, 3, 2, 1, 0, NO, NO, 8};

static bool x86_call(const uint8_t *bytes, int64_t *distance)
{
    *distance = (int32_t)load_u32(bytes + 4, false);
    return bytes[3] == 0xe8;
}

static bool aarch64_call(const uint8_t *bytes, int64_t *distance)
{
    uint32_t bl = load_u32(bytes + 4, false);
    *distance = (int64_t)sign_extend(bl & 0x3ffffff, 26) * 4 - 4;
    return bl >> 26 == 0x25;
}

static bool riscv_call(const uint8_t *bytes, int64_t *distance)
{
    uint32_t jal = load_u32(bytes + 4, false);
    uint32_t bits =
        (jal >> 11 & 0x100000) | (jal & 0xff000) | (jal >> 9 & 0x800) | (jal >> 20 & 0x7fe);
    *distance = (int64_t)sign_extend(bits, 21) - 4;
    return (jal & 0xfff) == 0xef;
}

/* Opcode 0xff with 2 in the middle of the next byte, and up to five bytes of address. */
static bool x86_indirect_call(const uint8_t *bytes)
{
    for (size_t at = 1; at < 7; at++)
        if (bytes[at] == 0xff && (bytes[at + 1] & 0x38) == 0x10)
            return true;
    return false;
}

/* blr, and its forms that check a signature. */
static bool aarch64_indirect_call(const uint8_t *bytes)
{
    return (load_u32(bytes + 4, false) & 0xfefff000) == 0xd63f0000;
}

/* jalr or c.jalr, with ra as the link. */
static bool riscv_indirect_call(const uint8_t *bytes)
{
    uint32_t last = load_u32(bytes + 4, false);
    return (last & 0x7fff) == 0xe7 || (last >> 16 & 0xf07f) == 0x9002;
}

static const Abi X86_64 = {
    EM_X86_64,
    .word_size = 8,
    .pc = 16,
    .sp = 7,
    .fp = 6,
    .link = NO_REGISTER,
    .record_ends_frame = true,
    .from_perf = X86_64_FROM_PERF,
    .perf_count = COUNT_OF(X86_64_FROM_PERF),
    .trampolines = {{CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), 40, X86_64_SIGNAL, 17}},
    .direct_call = x86_call,
    .indirect_call = x86_indirect_call,
};

static const Abi I386 = {
    EM_386,
    .word_size = 4,
    .pc = 8,
    .sp = 4,
    .fp = 5,
    .link = NO_REGISTER,
    .record_ends_frame = true,
    .from_perf = I386_FROM_PERF,
    .perf_count = COUNT_OF(I386_FROM_PERF),
    .trampolines = {{CODE("\xb8\xad\0\0\0\xcd\x80"), 176, I386_SIGNAL, 11},
                    {CODE("\x58\xb8\x77\0\0\0\xcd\x80"), 20, I386_SIGNAL, 11}},
    .direct_call = x86_call,
    .indirect_call = x86_indirect_call,
};

static const Abi AARCH64 = {
    EM_AARCH64,
    .word_size = 8,
    .pc = 32,
    .sp = 31,
    .fp = 29,
    .link = 30,
    .signs_addresses = true,
    .from_perf = IN_ORDER,
    .perf_count = 47, /* The last is the length of SVE's vectors, which frames' sizes depend on. */
    .trampolines = {{CODE("\x68\x11\x80\xd2\x01\0\0\xd4"), 312, IN_ORDER, 33}},
    .direct_call = aarch64_call,
    .indirect_call = aarch64_indirect_call,
};

/* Both perf and the kernel keep the pc in place of register 0, which is always zero. */
static const Abi RISCV64 = {
    EM_RISCV,
    .word_size = 8,
    .pc = 0,
    .sp = 2,
    .fp = 8,
    .link = 1,
    .record_at = -16,
    .record_ends_frame = true,
    .from_perf = IN_ORDER,
    .perf_count = 32,
    .trampolines = {{CODE("\x93\x08\xb0\x08\x73\0\0\0"), 304, IN_ORDER, 32}},
    .direct_call = riscv_call,
    .indirect_call = riscv_indirect_call,
};

static const Abi *const ALL[] = {&X86_64, &I386, &AARCH64, &RISCV64};

const Abi *abi_of_process(const char *uname_machine, bool wide)
{
    for (size_t i = 0; i < COUNT_OF(ALL); i++) {
        if ((ALL[i]->word_size == 8) != wide)
            continue;
        const Arch *arch = arch_of((Target){wide, .machine = ALL[i]->machine});
        if (uname_machine ? arch_runs_on(arch, uname_machine) : arch_is_native(arch))
            return ALL[i];
    }
    return NULL;
}

const Abi *abi_of_file(Target target)
{
    for (size_t i = 0; i < COUNT_OF(ALL); i++)
        if (ALL[i]->machine == target.machine && (ALL[i]->word_size == 8) == target.wide)
            return ALL[i];
    return NULL;
}
