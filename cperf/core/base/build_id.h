/* Build ids, as recordings and ELF files carry them. */
#pragma once

#include "base/cursor.h"

enum { BUILD_ID_SIZE = 20, LONGEST_BUILD_ID = 32 };

/* perf keeps at most 20 bytes of an id, and older recordings don't say how many: so ids are
 * compared as if cut, or padded with zeros, to 20 bytes. */
typedef struct {
    uint8_t bytes[LONGEST_BUILD_ID];
    uint8_t size; /* 0 for no id */
} BuildId;

typedef struct {
    char text[2 * LONGEST_BUILD_ID + 1];
} BuildIdHex;

/* An id of only zeros counts as none. */
BuildId build_id_from(Cursor bytes);
/* The id among some ELF notes, if there is one. */
BuildId build_id_from_notes(Cursor notes);
/* False if either is absent. */
bool build_id_matches(const BuildId *a, const BuildId *b);
BuildIdHex build_id_hex(const BuildId *id);
