// What Mono's JIT means by its sequences of instructions, for --explain.
#pragma once

#include "runtime/idioms.h"

extern const struct runtime_idioms mono_idioms;
