// QCalls: P/Invokes from the core library into the runtime's own (vm/qcallentrypoints.cpp).
#pragma once

#include "runtime/dotnet/dotnet.h"

// The name of the QCall that starts at `address`, "ThreadNative_Sleep", or NULL.
const char *dotnet_qcall_at(struct dotnet *dn, uint64_t address);
void dotnet_qcalls_destroy(struct dotnet_qcalls *qcalls);
