/* Architectures: what `uname -m` and the cross tools call them, and how cperf treats their code. */
#pragma once

#include "elf/elf.h"

typedef struct {
    uint16_t machine;
    bool wide;
    bool big_endian;
    /* A kernel of one family can run the programs of all its members. This starts `uname -m`. */
    const char *family;
    const char *triples[4]; /* ends in NULL; Debian's comes first */
    bool takes_slices;      /* whether the tests show that slices give objdump's own text */
    bool has_marks;         /* mapping symbols, such as $d for data in code */
} Arch;

/* Never NULL: an unknown one has no family and no triples. */
const Arch *arch_of(Target target);
/* Whether a kernel with this `uname -m` may run such code. True where that isn't known. */
bool arch_runs_on(const Arch *arch, const char *uname_machine);
bool arch_is_native(const Arch *arch);
