#include "listing/slice.h"

#include "symbols/arch.h"

bool slice_can_show(const Function *function)
{
    const Binary *binary = function->binary;
    if (!function->code)
        return false;
    if (!binary->file) /* There is nothing else to show objdump. */
        return true;
    /* Without marks, objdump tells ARM from Thumb by symbols that a slice doesn't have. */
    return arch_of(binary->target)->takes_slices &&
           (binary->target.machine != EM_ARM ||
            symbol_before(&binary->table->marks, function->view.address));
}

/* Adds the mark that holds at the function's start, and those inside it. */
static bool add_marks(Task *task, ElfWriter *writer, const Function *function)
{
    const Symbols *marks = &function->binary->table->marks;
    uint64_t start = function->view.address;
    const Symbol *mark = symbol_before(marks, start);
    for (size_t i = mark ? (size_t)(mark - marks->items) : 0; i < marks->size; i++) {
        uint64_t address = MAX(marks->items[i].address, start);
        if (address - start >= function->view.size)
            break;
        TRY(elf_writer_add_symbol(task, writer, marks->items[i].name, address,
                                  writer->section_count - 1));
    }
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

bool slice_write(Task *task, ElfWriter *writer, Function *const *functions, size_t count,
                 Cursor *file)
{
    const Binary *binary = functions[0]->binary;
    TRY(elf_writer_init(task, writer, binary->target) &&
        elf_writer_add_symbol(task, writer, "a", 0, SHN_ABS));
    if (binary->table->global_pointer) /* RISC-V's objdump works out addresses from it. */
        TRY(elf_writer_add_symbol(task, writer, "__global_pointer$", binary->table->global_pointer,
                                  SHN_ABS));
    for (size_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, SLICE_SECTION "%zx", i);
        Section section = {
            .name = name,
            .type = SHT_PROGBITS,
            .flags = SHF_ALLOC | SHF_EXECINSTR,
            .address = functions[i]->view.address,
            .contents = {.at = functions[i]->code, .left = (size_t)functions[i]->view.size},
        };
        TRY(i == 0 || binary->target.machine != EM_RISCV || add_riscv_reset(task, writer));
        TRY(elf_writer_add_section(task, writer, &section) &&
            add_marks(task, writer, functions[i]));
    }
    TRY(!binary->attributes.name || elf_writer_add_section(task, writer, &binary->attributes));
    return elf_writer_finish(task, writer, file);
}
