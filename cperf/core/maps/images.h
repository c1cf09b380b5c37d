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

/* What an image's file is, going by its name. */
typedef enum { FORMAT_ELF, FORMAT_JITDUMP, FORMAT_ZIP } FileFormat;

/* What the kernel puts after the path of a file that no longer has it. */
#define DELETED " (deleted)"

enum { UNMAPPED_IMAGE = 0 };

/* A map of a file's code into a process. */
typedef struct CodeMap {
    uint32_t pid;
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
    struct CodeMap *next;
} CodeMap;

/* Maps are one image if their records show that they are of one file. So a path can have several.
 * What these facts prove about a file is decided in locate/identity.h. */
typedef struct {
    ImageKind kind;
    FileFormat format;
    const char *path;
    BuildId build_id;
    uint64_t device; /* as in Record; 0 if it wasn't recorded, like the next two */
    uint64_t inode;
    uint64_t generation;
    bool id_is_listed;     /* by path, as perf found it when it stopped, and not in the map */
    uint64_t first_mapped; /* 0 if that was before the recording began */
    uint64_t last_mapped;
    bool replaced;     /* Another file was mapped from the same path: in turn, or in a container. */
    bool shares_inode; /* One of those has the same inode number, on another device. */
    bool is_injected;  /* `perf inject --jit` wrote the file, and made up its map. */
    bool is_in_container; /* Other files have its id, so only its processes lead to it. */
    CodeMap *maps;        /* FILE: one of each shape, and those of a few processes */
    uint32_t pid;         /* JIT */
    uint64_t start;       /* of its first map, like the next two */
    uint64_t size;
    uint64_t file_offset;
    /* KERNEL: the symbol whose address is in file_offset, which tells how far KASLR moved it. */
    const char *anchor;
    BuildId kernel_id; /* VDSO: that of the kernel, which provides it */
    /* JIT: a jitdump is the image of the code that it lists, and an offset into that is a JitLoad's
     * address. The process's anonymous memory keeps the rest, and says why the jitdump doesn't. */
    const struct JitDump *dump;
    const char *dump_problem;
} Image;

typedef struct {
    VEC(Image) list;
    Table by_path;     /* of StringEntry: the newest image of each path */
    Table by_inode;    /* of NumberEntry: the same, for each inode number at a path */
    Table by_identity; /* of NumberEntry: by all that a record says */
    Arena strings;
} Images;

bool images_init(Task *task, Images *images);
void images_destroy(Images *images);

/* Finds or adds the image of an MMAP, MMAP2 or KSYMBOL record. An address in the map plus *bias is
 * an offset into the image. */
bool images_add(Task *task, Images *images, const Record *record, uint32_t *index, uint64_t *bias);
bool images_note_map(Task *task, Images *images, uint32_t index, CodeMap map);
/* Gives the images the build ids that the recording lists by path. */
bool images_finish(Task *task, Images *images, const Features *features);

/* What users call it. */
const char *image_name(const Image *image);

static inline bool record_is_in_kernel(const Record *record)
{
    return record->type == RECORD_KSYMBOL || (record->misc & MISC_MODE_MASK) == MODE_KERNEL;
}
