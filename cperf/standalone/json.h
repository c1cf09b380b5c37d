/* Printing importPerf's result as JSON. */
#pragma once

#include "cperf.h"

void json_print_result(FILE *out, const cperf_profile *profile);
