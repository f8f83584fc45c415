// This runtime reads the GDB JIT interface, in which a JIT describes its code in ELF objects and
// lists those under the symbol __jit_debug_descriptor (the GDB manual, "JIT Compilation
// Interface").
#pragma once

#include "runtime/runtime.h"

extern const struct runtime_ops gdbjit_ops;
