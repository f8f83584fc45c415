// What the .NET back end knows of one CPU: the code that the runtime writes for it, and how it
// passes arguments there. Each CPU has a folder here that fills in this table, which is a constant.
#pragma once

#include "runtime/dotnet/dotnet.h"

struct dotnet_cpu {
	const struct arch *arch;

	const struct runtime_idioms *idioms;
};

// NULL if the back end does not support that CPU.
const struct dotnet_cpu *dotnet_cpu_for(const struct arch *arch);
