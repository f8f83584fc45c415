// .NET's table for runtime/objects.h. A handle (runtime/cil_objects.h) is a type handle.
#pragma once

#include "runtime/cil_objects.h"
#include "runtime/dotnet/dotnet.h"

extern const struct runtime_object_ops dotnet_object_ops;

// Made when it is first asked for.
struct cil_objects *dotnet_objects(struct dotnet *dn);
