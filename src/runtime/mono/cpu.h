// What the Mono back end knows of one CPU: the code that the runtime writes for it, and how it
// passes arguments there. Each CPU has a folder here that fills in this table, which is a constant.
#pragma once

#include "runtime/mono/mono.h"

struct mono_cpu {
	const struct arch *arch;

	const struct runtime_idioms *idioms;
};

// NULL if the back end does not support that CPU.
const struct mono_cpu *mono_cpu_for(const struct arch *arch);
