// .NET's part in walking a stack: its code, its stubs, and each thread's chain of explicit Frames.
#pragma once

#include "runtime/stack.h"

extern const struct runtime_stack_ops dotnet_stack_ops;
