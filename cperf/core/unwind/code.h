/* What the files behind a recording's images say about the code at an offset. */
#pragma once

#include "locate/found_files.h"
#include "unwind/go_runtime.h"
#include "unwind/registers.h"

typedef struct {
    Extent code;
    Role role;
} CodeFunction;

/* One image's. */
typedef struct {
    const ElfFile *file;       /* NULL if it is code that was made at run time */
    const Abi *abi;            /* NULL if there is no file that can be used */
    EhFrame frames[2];         /* .eh_frame and .debug_frame */
    atomic_bool has_read_more; /* .debug_frame and what follows, once .eh_frame lacked an address */
    VEC(CodeFunction) functions;
    ElfFile debug_file;
    uint8_t *decompressed;
} Code;

/* Any threads may use it at once. All zeros may be destroyed. */
typedef struct {
    FoundFiles *files; /* NULL if none are to be opened */
    Code *_Atomic *by_image;
    size_t image_count;
    pthread_mutex_t lock;
} Codes;

bool codes_init(Task *task, Codes *codes, FoundFiles *files, size_t image_count);
void codes_destroy(Codes *codes);

/* Finds the image's file the first time. */
const Code *codes_get(Task *task, Codes *codes, uint32_t image);
/* The frame that holds an address of the image's file. Its code is empty if there is none. */
bool codes_describe(Task *task, Codes *codes, uint32_t image, uint64_t address,
                    FrameDescription *frame);

/* NULL unless the code at this offset is what a signal handler returns to. */
const Trampoline *code_trampoline(const Code *code, uint64_t offset);
/* The function that the file's symbols put an address in. It is empty if they don't. */
CodeFunction code_function_around(const Code *code, uint64_t address);
/* Whether both addresses are in one stretch of code that has no frame description. */
bool code_has_no_frame_between(const Code *code, uint64_t first, uint64_t last);
