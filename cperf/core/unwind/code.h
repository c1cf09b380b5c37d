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
    const ElfFile *file;        /* NULL if it is code that was made at run time */
    const struct JitDump *dump; /* which lists such code, or NULL */
    const Abi *abi;             /* NULL if there is no file that can be used */
    bool is_go;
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

const Code *codes_add(Task *task, Codes *codes, uint32_t image);

/* Finds the image's file the first time. */
HOT_INLINE const Code *codes_get(Task *task, Codes *codes, uint32_t image)
{
    const Code *code = codes->by_image[image];
    return code ? code : codes_add(task, codes, image);
}

/* The frame that holds an address of the image's file. Its code is empty if there is none. */
bool codes_describe(Task *task, Codes *codes, uint32_t image, uint64_t address,
                    FrameDescription *frame);

/* NULL unless the code at this offset is what a signal handler returns to. */
HOT_INLINE const Trampoline *code_trampoline(const Code *code, uint64_t offset)
{
    enum { SHORTEST = 4 }; /* Comparing so much takes no call. */
    for (size_t i = 0; code->abi && i < COUNT_OF(code->abi->trampolines); i++) {
        const Trampoline *trampoline = &code->abi->trampolines[i];
        if (!trampoline->code)
            break;
        Cursor bytes = cursor_range(code->file->elf.file, offset, trampoline->code_size);
        if (bytes.left && memcmp(bytes.at, trampoline->code, SHORTEST) == 0 &&
            memcmp(bytes.at, trampoline->code, bytes.left) == 0)
            return trampoline;
    }
    return NULL;
}

/* The function that the file's symbols put an address in. It is empty if they don't. */
CodeFunction code_function_around(const Code *code, uint64_t address);
/* Whether both addresses are in one stretch of code that has no frame description. */
bool code_has_no_frame_between(const Code *code, uint64_t first, uint64_t last);
