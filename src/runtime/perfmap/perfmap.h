// Code that a JIT names for perf in /tmp/perf-PID.map, one `START SIZE name` a line.
#pragma once

#include "runtime/runtime.h"

extern const struct runtime_ops perfmap_ops;
