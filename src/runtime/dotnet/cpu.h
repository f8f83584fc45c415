// This is what the .NET back end knows of one CPU: the code that the runtime writes for it, and how
// it passes arguments there. Each CPU has a folder here that fills in this table, which is a
// constant.
#pragma once

#include "arch/idioms.h"
#include "runtime/cil_variables.h"
#include "runtime/dotnet/dotnet.h"

struct dotnet_cpu {
	const struct arch *arch;
	// jitglass was never run on a runtime for this CPU. Only one that describes its own layout
	// is read, and with a warning.
	bool is_untested;
	const struct dotnet_cpu_frames *frames; // frames.h
	// Set if a RUNTIME_FUNCTION is two words, and only its unwind data says how long it is. The
	// result is 0 if that cannot be read.
	uint32_t (*function_length)(struct target *target, uint64_t base, uint32_t unwind);

	const struct runtime_idioms *idioms;
	// Fills the zeroed `out`, and `arrivals` unless that is NULL, as far as the signature
	// tells.
	void (*lay_out_arguments)(const struct cil_method *method, bool takes_generic_context,
				  struct argument_registers *out, struct numbered_places *arrivals);
	void (*lay_out_windows_arguments)(const struct cil_method *method,
					  bool takes_generic_context,
					  struct argument_registers *out,
					  struct numbered_places *arrivals);
	// DWARF's number of a register in the variables of the debug information, or
	// NO_DWARF_REGISTER. The JIT has numbered its registers anew from .NET 10 on.
	int (*variable_register)(uint32_t number, bool is_float, bool is_from_10);

	const struct dotnet_stub_code *stubs; // runtime/dotnet/stubs.h
	// Whether the method at that address starts without setting one up. False if it is not
	// sure.
	bool (*lacks_frame_pointer)(struct dotnet *dn, uint64_t address);
};

// Through the CPU's table, unless the method's signature does not tell.
void dotnet_lay_out_arguments(const struct dotnet *dn, const struct cil_method *method,
			      struct argument_registers *out, struct numbered_places *arrivals);
// NULL if the back end does not support that CPU.
const struct dotnet_cpu *dotnet_cpu_for(const struct arch *arch);
// Likewise.
const struct runtime_idioms *dotnet_idioms_for(const struct arch *arch);
