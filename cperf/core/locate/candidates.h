/* The places where each kind of image may be. Each function tries its candidates in order, and does
 * nothing once a file has been found. */
#pragma once

#include "locate/identity.h"

/* Under the root, and then on this machine. */
bool try_recorded_path(Task *task, const Lookup *lookup, const char *recorded);
/* In the .build-id folders. */
bool try_build_id(Task *task, const Lookup *lookup);

/* From debuginfod, if the user asked for that. */
bool try_fetching(Task *task, const Lookup *lookup);

/* Where there is no file, tools that the user named may be asked about its path. If what they see
 * has another id, this sets a problem about an existing file, which keeps them from being asked. */
bool check_remote_id(Task *task, const Lookup *lookup);

bool search_vmlinux(Task *task, const Lookup *lookup);
bool search_vdso(Task *task, const Lookup *lookup);
