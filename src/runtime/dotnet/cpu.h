// This is what the .NET back end knows of one CPU: the code that the runtime writes for it, and how
// it passes arguments there. Each CPU has a folder here that fills in this table, which is a
// constant.
#pragma once

#include "arch/idioms.h"
#include "cil/member.h"
#include "runtime/dotnet/dotnet.h"

struct dotnet_cpu {
	const struct arch *arch;
	const struct dotnet_cpu_frames *frames; // frames.h

	const struct runtime_idioms *idioms;
	// Fills the zeroed `out`, as far as the signature tells.
	void (*lay_out_arguments)(const struct cil_method *method, bool takes_generic_context,
				  struct argument_registers *out);

	const struct dotnet_stub_code *stubs; // runtime/dotnet/stubs.h
	// Whether the method at that address starts without setting one up. False if it is not
	// sure.
	bool (*lacks_frame_pointer)(struct dotnet *dn, uint64_t address);
};

// NULL if the back end does not support that CPU.
const struct dotnet_cpu *dotnet_cpu_for(const struct arch *arch);
// Likewise.
const struct runtime_idioms *dotnet_idioms_for(const struct arch *arch);
