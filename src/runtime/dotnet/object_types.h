// .NET's table for runtime/objects.h. A handle (runtime/cil_objects.h) is a type handle.
#pragma once

#include "runtime/cil_objects.h"
#include "runtime/dotnet/code.h"

extern const struct runtime_object_ops dotnet_object_ops;

// Made when it is first asked for.
struct cil_objects *dotnet_objects(struct dotnet *dn);
// With the type arguments that the code was compiled for. NULL if it is known only by its IL.
const struct cil_method *dotnet_exact_method(struct dotnet *dn, const struct method *method,
					     const struct dotnet_code *code);
// As runtime_object_ops.find_awaits.
struct error *dotnet_find_awaits(struct runtime *rt, struct await_graph *out);
