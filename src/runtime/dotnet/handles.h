// The garbage collector's handle tables (gc/handletablepriv.h, gc/gcinterface.dac.h).
#pragma once

#include "runtime/dotnet/dotnet.h"
#include "runtime/pins.h"

enum handle_type { HANDLE_LONG_WEAK = 1, HANDLE_PINNED = 3 };

struct dotnet_handle_list {
	VEC_OF(uint64_t);
};

// Appends the handles of this type that hold an object. A handle is the address of a reference.
struct error *dotnet_read_handles(struct dotnet *dn, enum handle_type type,
				  struct dotnet_handle_list *out);

extern const struct runtime_pin_ops dotnet_pin_ops;
