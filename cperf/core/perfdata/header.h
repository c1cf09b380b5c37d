/* The start of a recording: what kind of file it is, its events, and where its records are. */
#pragma once

#include "perfdata/features.h"

enum { SNIFF_SIZE = 512 };

typedef struct {
    bool big_endian;
    bool is_pipe;
    /* The rest is for the file format only. */
    bool is_directory;
    bool unfinished; /* The recorder never came back to say how much it wrote. */
    uint64_t data_offset;
    uint64_t data_size;
} Header;

/* Sets big_endian and is_pipe from the first SNIFF_SIZE bytes, or all if there are fewer. For
 * anything that is no recording, the error says what it seems to be. */
bool header_identify(Task *task, Header *header, Cursor start);

/* Reads the rest of a file-format header, with the attrs and features that it points to. */
bool header_read(Task *task, Header *header, Cursor file, Events *events, Features *features);
