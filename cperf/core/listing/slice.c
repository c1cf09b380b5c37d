#include "listing/slice.h"

#include "base/sort.h"
#include "elf/arch.h"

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

/* The mark that holds at the function's start, and those inside it. */
static Symbols marks_of(const Function *function)
{
    const Symbols *marks = &function->binary->table->marks;
    const cperf_function *view = &function->view;
    size_t first = MAX(vec_count_up_to(marks, view->address), 1) - 1;
    size_t end = vec_count_up_to(marks, view->address + view->size - 1);
    return end > first ? (Symbols){marks->items + first, .size = end - first} : (Symbols){0};
}

bool slice_has_data(const Function *function)
{
    Symbols marks = marks_of(function);
    FOR_EACH (mark, marks)
        if (mark->name[1] == 'd')
            return true;
    return false;
}

static bool add_marks(Task *task, ElfWriter *writer, const Function *function)
{
    Symbols marks = marks_of(function);
    FOR_EACH (mark, marks)
        TRY(elf_writer_add_symbol(task, writer, mark->name,
                                  MAX(mark->address, function->view.address),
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
