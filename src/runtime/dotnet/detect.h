// Finding the runtime in a target, and making sure that its layout is one that we know.
#pragma once

#include "runtime/dotnet/dotnet.h"

// As runtime_ops.open.
struct error *dotnet_open(const struct runtime_env *env, struct runtime **ret);
// Follows the runtime's main structures to where they must agree with one another.
struct error *dotnet_check_layout(struct dotnet *dn);
