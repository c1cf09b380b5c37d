/* From addresses to source lines and inline chains, by a file's DWARF. */
#pragma once

#include "locate/search.h"

typedef struct {
    const char *function; /* still mangled; NULL if unknown */
    const char *file;     /* NULL if unknown */
    const char *checksum; /* the file's MD5 in hex, from DWARF 5, or NULL */
    uint32_t line;        /* 0 if unknown */
} SourceFrame;

/* Innermost first; empty if nothing is known. Neighbours with the same frames share `items`. */
typedef struct {
    const SourceFrame *items;
    size_t size;
} InlineChain;

/* Fills in a chain for each address, using all cores. `file` has the debug information, and the
 * addresses rise and are distinct. All results live in the arena. It may warn, so it is for the
 * caller's thread only. */
bool lines_look_up(Task *task, const Toolbox *toolbox, const ElfFile *file,
                   const uint64_t *addresses, size_t count, Arena *arena, InlineChain *chains);
