/* Images: the things that a recording maps, each once however many processes map it. */
#pragma once

#include "perfdata/features.h"
#include "perfdata/records.h"

/* The kind also says what an offset into the image is. */
typedef enum {
    IMAGE_UNMAPPED, /* the address */
    IMAGE_FILE,     /* a file offset */
    IMAGE_VDSO,     /* from its start */
    IMAGE_JIT,      /* the address, in anonymous memory */
    IMAGE_KERNEL,   /* the address */
    IMAGE_MODULE,   /* the address */
    IMAGE_KSYMBOL,  /* the address, in one function that the kernel made: a BPF program, say */
} ImageKind;

enum { UNMAPPED_IMAGE = 0 };

typedef struct {
    ImageKind kind;
    const char *path;
    BuildId build_id;
    uint64_t inode; /* 0 if it wasn't recorded, like the next */
    uint64_t generation;
    bool id_is_listed; /* by path, as perf found it when it stopped, and not by the kernel */
    uint64_t first_mapped;
    uint64_t last_mapped;
    bool replaced;  /* A different file was mapped from the same path later on. */
    uint32_t pid;   /* JIT */
    uint64_t start; /* of its first map, like the next two */
    uint64_t size;
    uint64_t file_offset;
    /* KERNEL: the symbol whose address is in file_offset, which tells how far KASLR moved it. */
    const char *anchor;
} Image;

typedef struct {
    VEC(Image) list;
    Table by_path;     /* of StringEntry: the newest image of each path */
    Table by_identity; /* of NumberEntry */
    Arena strings;
} Images;

bool images_init(Task *task, Images *images);
void images_destroy(Images *images);

/* Finds or adds the image of an MMAP, MMAP2 or KSYMBOL record. An address in the map plus *bias is
 * an offset into the image. */
bool images_add(Task *task, Images *images, const Record *record, uint32_t *index, uint64_t *bias);
/* Gives the images the build ids that the recording lists by path. */
bool images_finish(Task *task, Images *images, const Features *features);

static inline bool record_is_in_kernel(const Record *record)
{
    return record->type == RECORD_KSYMBOL || (record->misc & MISC_MODE_MASK) == MODE_KERNEL;
}
