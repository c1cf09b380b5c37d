/* Asking the containers that are still running which files they have.
 *
 * A map with a build id has no inode, and its id can mislead in two ways. GNU ld leaves the symbol
 * table out of the id, so builds that differ only in their names have the same one. And for a
 * process that was already running, a perf that is older than 6.1 or isn't root reads the id from
 * the host's file of that path. */
#pragma once

#include "maps/history.h"

/* Where a container's file differs from the others of its image, its maps get a new image. */
bool containers_split_images(Task *task, History *history);
