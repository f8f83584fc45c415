// /tmp/perf-PID.map: a line of address, size and name for each function.
#pragma once

#include "function.h"
#include "perf_file.h"

// Appends to the file if it exists: another JIT in the process may be writing it too.
int jg_perf_map_open(struct jg_perf_file *file);
void jg_perf_map_put(struct jg_perf_file *file, const struct jg_function *function);
