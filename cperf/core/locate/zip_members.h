/* The kernel names only the zip file that a library was mapped from. The offset tells which. */
#pragma once

#include "locate/search.h"
#include "maps/history.h"

/* Gives each such library an image of its own, "ZIP!/MEMBER", as simpleperf does. */
bool zip_members_split(Task *task, const Search *search, History *history);
