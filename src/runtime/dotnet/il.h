// The IL of .NET methods, wherever it is kept.
#pragma once

#include "runtime/il.h"

extern const struct runtime_il_ops dotnet_il_ops;
