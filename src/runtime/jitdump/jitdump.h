// This runtime reads a jitdump: the file jit-PID.dump, in which a JIT describes its code for perf.
#pragma once

#include "runtime/runtime.h"

extern const struct runtime_ops jitdump_ops;
