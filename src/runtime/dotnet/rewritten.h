// A profiler, such as a monitoring agent, can give a method other IL. It either replaces the body
// before the method first runs, or adds an IL version with a number and code of its own (ReJIT).
// Version 0 is the first.
#pragma once

#include "runtime/dotnet/methoddesc.h"

// The IL version that calls go to.
uint64_t dotnet_active_il_version(struct dotnet *dn, const struct method_desc *desc);
// The address of that version's body; 0 if it is the one in the assembly.
uint64_t dotnet_rewritten_body(struct dotnet *dn, const struct method_desc *desc, uint64_t version);
