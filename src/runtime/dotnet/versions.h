// The versions of one method's code, and their tiers (vm/codeversion.h, vm/callcounting.h).
#pragma once

#include "runtime/dotnet/methoddesc.h"

// The code that calls go to; 0 if there is none, or the runtime does not record it.
uint64_t dotnet_current_code(struct dotnet *dn, const struct method_desc *desc);
