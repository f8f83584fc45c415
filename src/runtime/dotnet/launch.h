// .NET under `-- PROGRAM`, and as the compiler of an assembly.
#pragma once

#include "runtime/launch.h"

extern const struct runtime_launch_ops dotnet_launch_ops;
