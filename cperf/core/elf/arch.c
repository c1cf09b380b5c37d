#include "elf/arch.h"

#include "base/text.h"

#include <sys/utsname.h>

enum { MACHINE_LOONGARCH = 258 };

/* clang-format off */
static const Arch ARCHES[] = {
    {EM_X86_64,  true,  false, "x86",   {"x86_64-linux-gnu", "x86_64-unknown-linux-gnu"}, true, false},
    {EM_X86_64,  false, false, "x86",   {"x86_64-linux-gnu"}, true, false},
    {EM_386,     false, false, "x86",   {"i686-linux-gnu", "x86_64-linux-gnu"}, true, false},
    {EM_AARCH64, true,  false, "arm",   {"aarch64-linux-gnu", "aarch64-none-linux-gnu"}, true, true},
    {EM_AARCH64, true,  true,  "arm",   {"aarch64-linux-gnu"}, false, true},
    {EM_ARM,     false, false, "arm",   {"arm-linux-gnueabihf", "arm-linux-gnueabi", "arm-none-linux-gnueabihf"}, true, true},
    {EM_ARM,     false, true,  "arm",   {"arm-linux-gnueabihf", "arm-linux-gnueabi"}, false, true},
    {EM_RISCV,   true,  false, "riscv", {"riscv64-linux-gnu", "riscv64-unknown-linux-gnu"}, true, true},
    {EM_RISCV,   false, false, "riscv", {"riscv64-linux-gnu", "riscv32-unknown-linux-gnu"}, false, true},
    {EM_PPC64,   true,  false, "ppc",   {"powerpc64le-linux-gnu", "powerpc64-linux-gnu"}, true, false},
    {EM_PPC64,   true,  true,  "ppc",   {"powerpc64-linux-gnu", "powerpc64le-linux-gnu"}, false, false},
    {EM_PPC,     false, true,  "ppc",   {"powerpc-linux-gnu", "powerpc64-linux-gnu"}, false, false},
    {EM_S390,    true,  true,  "s390",  {"s390x-linux-gnu"}, true, false},
    {EM_MIPS,    true,  false, "mips",  {"mips64el-linux-gnuabi64"}, false, false},
    {EM_MIPS,    true,  true,  "mips",  {"mips64-linux-gnuabi64"}, false, false},
    {EM_MIPS,    false, false, "mips",  {"mipsel-linux-gnu"}, false, false},
    {EM_MIPS,    false, true,  "mips",  {"mips-linux-gnu"}, false, false},
    {EM_SPARCV9, true,  true,  "sparc", {"sparc64-linux-gnu"}, false, false},
    {MACHINE_LOONGARCH, true, false, "loongarch", {"loongarch64-linux-gnu"}, false, false},
};
/* clang-format on */

const Arch *arch_of(Target target)
{
    static const Arch UNKNOWN = {0};
    for (const Arch *arch = ARCHES; arch < ARCHES + COUNT_OF(ARCHES); arch++)
        if (arch->machine == target.machine && arch->wide == target.wide &&
            arch->big_endian == target.big_endian)
            return arch;
    return &UNKNOWN;
}

bool arch_runs_on(const Arch *arch, const char *uname_machine)
{
    if (!arch->family || !uname_machine)
        return true;
    if (uname_machine[0] == 'i' && ends_with(uname_machine, "86"))
        uname_machine = "x86";
    if (starts_with(uname_machine, "aarch64"))
        uname_machine = "arm";
    return starts_with(uname_machine, arch->family);
}

bool arch_is_native(const Arch *arch)
{
    struct utsname host;
    if (!arch->family || uname(&host) != 0)
        return false;
    /* An AArch64 machine runs 32-bit ARM programs, but its objdump need not read them. */
    return arch_runs_on(arch, host.machine) &&
           (equal(arch->family, "x86") || arch->wide == (sizeof(void *) == 8));
}
