// How to make a well-known JIT that publishes nothing describe its code.
#pragma once

#include "runtime/runtime.h"

// NULL for a target that is none of them.
const char *advise_known_jit(const struct runtime_env *env);
