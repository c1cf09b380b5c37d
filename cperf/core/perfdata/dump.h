/* A recording as text, a line for each record: for finding out why one reads as it does. */
#pragma once

#include "perfdata/recording.h"

bool dump_recording(Task *task, Recording *recording, const cperf_source *source, FILE *out);
