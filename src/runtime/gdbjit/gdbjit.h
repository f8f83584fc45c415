// Code that a JIT describes in ELF objects, which it lists for debuggers under the symbol
// __jit_debug_descriptor (the GDB manual, "JIT Compilation Interface").
#pragma once

#include "runtime/runtime.h"

extern const struct runtime_ops gdbjit_ops;
