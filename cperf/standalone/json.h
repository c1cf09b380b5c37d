/* Printing importPerf's result as JSON. */
#pragma once

#include "cperf.h"

bool json_print_result(FILE *out, const cperf_tables *tables, cperf_error *error);
