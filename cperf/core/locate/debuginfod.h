/* Fetching files by build id, through elfutils' client and into its cache. */
#pragma once

#include "base/build_id.h"
#include "base/task.h"

#include <limits.h>

typedef struct Debuginfod Debuginfod;

typedef enum { FETCH_BINARY, FETCH_DEBUG_FILE, FETCH_SOURCE } FetchKind;

/* Whether DEBUGINFOD_URLS names any. */
bool debuginfod_has_servers(void);

/* Fails if there are no servers, or no libdebuginfod. The caller frees it. */
Debuginfod *debuginfod_create(Task *task);

/* Sets `path` to the file in the cache, or to "" if it can't be had, which is no error. Any thread
 * may call it. `source` is for FETCH_SOURCE. The caller must check what it gets. */
bool debuginfod_fetch(Task *task, Debuginfod *debuginfod, FetchKind kind, const BuildId *id,
                      const char *source, char path[PATH_MAX]);

/* If a fetch has failed for another reason than that no server has the file: a warning, once. Else,
 * and for NULL, it gives NULL. */
const char *debuginfod_take_warning(Debuginfod *debuginfod);
