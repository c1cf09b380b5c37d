#include "listing/slice.h"

#include "base/sort.h"
#include "elf/arch.h"

bool slice_can_show(const Listing *listing)
{
    const BinaryFile *file = listing->file;
    if (!listing->function->code)
        return false;
    if (!file->path) /* There is nothing else to show objdump. */
        return true;
    /* Without marks, objdump tells ARM from Thumb by symbols that a slice doesn't have. */
    return arch_of(file->target)->takes_slices &&
           (file->target.machine != EM_ARM ||
            symbol_before(&file->table->marks, listing->function->address));
}

/* Files of one architecture can share a slice, even at the same addresses, unless they bring
 * symbols or attributes to it. */
uint64_t slice_group(const Listing *listing)
{
    const BinaryFile *file = listing->file;
    const Target *target = &file->target;
    bool can_show = slice_can_show(listing);
    if (!can_show || !file->path || arch_of(*target)->has_marks || file->attributes.name)
        return (uint64_t)listing->function->binary << 2 | can_show;
    return (uint64_t)target->flags << 32 | (uint64_t)target->machine << 16 |
           (unsigned)target->wide << 3 | (unsigned)target->big_endian << 2 | 2;
}

/* Adds the mark that holds at the function's start, and those inside it. */
static bool add_marks(Task *task, ElfWriter *writer, const Listing *listing)
{
    const Symbols *marks = &listing->file->table->marks;
    const cperf_function *function = listing->function;
    size_t end = vec_count_up_to(marks, function->address + function->size - 1);
    for (size_t i = MAX(vec_count_up_to(marks, function->address), 1) - 1; i < end; i++)
        TRY(elf_writer_add_symbol(task, writer, marks->items[i].name,
                                  MAX(marks->items[i].address, function->address),
                                  writer->section_count - 1));
    return true;
}

/* RISC-V's objdump remembers each register's last lui or auipc until a load or an add uses it, even
 * in a later function, and prints the sum. A load through every register makes it forget, so that a
 * function's text doesn't depend on which others are listed. */
static bool add_riscv_reset(Task *task, ElfWriter *writer)
{
    uint8_t loads[32][4];
    for (unsigned base = 0; base < 32; base++) /* lb zero, 0(base) */
        memcpy(loads[base], (uint8_t[]){0x03, (uint8_t)(base << 7), (uint8_t)(base >> 1), 0}, 4);
    Section section = {
        .name = ".reset",
        .type = SHT_PROGBITS,
        .flags = SHF_ALLOC | SHF_EXECINSTR,
        .contents = {.at = (uint8_t *)loads, .left = sizeof loads},
    };
    return elf_writer_add_section(task, writer, &section) &&
           elf_writer_add_symbol(task, writer, "$x", 0, writer->section_count - 1);
}

bool slice_write(Task *task, ElfWriter *writer, const Batch *batch, Cursor *slice)
{
    const BinaryFile *file = batch->items->file;
    TRY(elf_writer_init(task, writer, file->target));
    TRY(elf_writer_add_symbol(task, writer, "a", 0, SHN_ABS));
    if (file->table->global_pointer) /* RISC-V's objdump works out addresses from it. */
        TRY(elf_writer_add_symbol(task, writer, "__global_pointer$", file->table->global_pointer,
                                  SHN_ABS));
    for (size_t i = 0; i < batch->size; i++) {
        const cperf_function *function = batch->items[i].function;
        char name[32];
        snprintf(name, sizeof name, SLICE_SECTION "%zx", i);
        Section section = {
            .name = name,
            .type = SHT_PROGBITS,
            .flags = SHF_ALLOC | SHF_EXECINSTR,
            .address = function->address,
            .contents = {.at = function->code, .left = (size_t)function->size},
        };
        if (i > 0 && file->target.machine == EM_RISCV)
            TRY(add_riscv_reset(task, writer));
        TRY(elf_writer_add_section(task, writer, &section));
        TRY(add_marks(task, writer, &batch->items[i]));
    }
    if (file->attributes.name)
        TRY(elf_writer_add_section(task, writer, &file->attributes));
    return elf_writer_finish(task, writer, slice);
}
