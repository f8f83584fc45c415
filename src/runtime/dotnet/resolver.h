// A DynamicMethod's IL lives in managed objects: a DynamicResolver, which the runtime holds by a
// weak handle from the moment at which the method is baked, whether or not it then compiles
// (System/Reflection/Emit/DynamicILGenerator.cs).
#pragma once

#include "runtime/dotnet/context.h"
#include "runtime/dotnet/handles.h"

// Appends the handle of each resolver that is alive.
struct error *dotnet_find_resolvers(struct dotnet *dn, struct dotnet_handle_list *out);
// The MethodDesc of the resolver's DynamicMethod, or 0.
uint64_t dotnet_resolver_method(struct dotnet *dn, uint64_t handle);
// Fills `code`, which holds until the next call.
struct error *dotnet_read_resolver(struct dotnet *dn, uint64_t handle, struct cil_code *code);
