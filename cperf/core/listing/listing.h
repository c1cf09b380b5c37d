/* Listings: a function's instructions, with their text and counts. */
#pragma once

#include "listing/preview.h"

/* Fills in the instructions of those of the functions that have none yet. The preview may be all
 * zeros. */
bool listing_make(Task *task, Binaries *binaries, const Toolbox *toolbox, Preview *preview,
                  Function *const *functions, size_t count);

/* Fills in the frames of the hits, or of the instructions, of the functions that want them. */
bool listing_find_sources(Task *task, const Search *search, Binaries *binaries, bool of_hits);
