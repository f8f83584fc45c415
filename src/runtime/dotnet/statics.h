// Which static field, or which record about statics, is at an address.
#pragma once

#include "runtime/dotnet/dotnet.h"

bool dotnet_spell_static(struct dotnet *dn, uint64_t address, struct strbuf *out);
void dotnet_statics_destroy(struct dotnet_statics *statics);
