// A helper is a native function of the runtime that compiled code calls, for example to allocate.
// The runtime's library is stripped, but it has a table of the helpers' addresses, and the JIT's
// library has a table of their names in the same order.
#pragma once

#include "runtime/dotnet/dotnet.h"

// "CORINFO_HELP_NEWSFAST", or NULL.
const char *dotnet_helper_at(struct dotnet *dn, uint64_t address);
void dotnet_helpers_destroy(struct dotnet_helpers *helpers);
// A ReadyToRun image asks for helpers by numbers of its own.
bool format_precompiled_helper(uint32_t number, struct strbuf *out);

// The MethodDesc of the FCall that starts at `address`, or 0.
uint64_t dotnet_fcall_at(struct dotnet *dn, uint64_t address);

// The name of the QCall that starts at `address`, "ThreadNative_Sleep", or NULL.
const char *dotnet_qcall_at(struct dotnet *dn, uint64_t address);
void dotnet_qcalls_destroy(struct dotnet_qcalls *qcalls);
