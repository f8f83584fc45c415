// Code that a JIT describes for perf in a file named jit-PID.dump.
#pragma once

#include "runtime/runtime.h"

extern const struct runtime_ops jitdump_ops;
