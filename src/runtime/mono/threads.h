// What Mono keeps for each thread: its chain of last-managed-frame records (MonoLMF), and the
// registers of a fault that it is handling.
#pragma once

#include "runtime/stack.h"

extern const struct runtime_stack_ops mono_stack_ops;
