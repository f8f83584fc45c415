// What the Mono back end knows of one CPU: the code that the runtime writes for it, and how it
// passes arguments there. Each CPU has a folder here that fills in this table, which is a constant.
#pragma once

#include "arch/idioms.h"
#include "cil/member.h"
#include "runtime/mono/mono.h"

struct mono_cpu {
	const struct arch *arch;

	const struct runtime_idioms *idioms;
	// Fills the zeroed `out`, as far as the signature tells. With `is_shared`, a generic
	// parameter that is left stands for the references that share the code, as in all that the
	// JIT compiled.
	void (*lay_out_arguments)(const struct cil_method *method, bool is_shared,
				  struct argument_registers *out);
};

// NULL if the back end does not support that CPU.
const struct mono_cpu *mono_cpu_for(const struct arch *arch);
// Likewise.
const struct runtime_idioms *mono_idioms_for(const struct arch *arch);
