// How to make a well-known JIT that publishes nothing describe its code.
#pragma once

#include "runtime/runtime.h"

// NULL for a target that is none of them.
const char *perfmap_advise(const struct runtime_env *env);
