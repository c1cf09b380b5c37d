/* Symbols as people write them in assembly, for any architecture. It is never run. */
#define CODE .rept 16; nop; .endr

    .text
    .globl bare, unsized, outer, inner, exported_label

bare:
    CODE

    .type unsized, %function
unsized:
    CODE

    .type outer, %function
outer:
    CODE
local_label:
    CODE
    .type inner, %function
inner:
    CODE
    .size inner, . - inner
after_inner:
    CODE
    .size outer, . - outer

exported_label:
    CODE

    .type static_with_frame, %function
static_with_frame:
    .cfi_startproc
    CODE
    .cfi_endproc
    .size static_with_frame, . - static_with_frame

    .type static_without_frame, %function
static_without_frame:
    CODE
    .size static_without_frame, . - static_without_frame

    .section .note.GNU-stack, "", %progbits
