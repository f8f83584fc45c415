// FCalls: methods of the core library whose code is in the runtime's own (vm/ecall.cpp).
#pragma once

#include "runtime/dotnet/dotnet.h"

// The MethodDesc of the FCall that starts at `address`, or 0.
uint64_t dotnet_fcall_at(struct dotnet *dn, uint64_t address);
