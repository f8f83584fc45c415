// This runtime reads a perf map: the file /tmp/perf-PID.map, in which a JIT names its code for perf
// with one `START SIZE name` a line.
#pragma once

#include "runtime/runtime.h"

extern const struct runtime_ops perfmap_ops;
