#include "runtime/dotnet/cpu.h"

#include "arch/x86/isa.h"
#include "runtime/dotnet/idioms.h"

const struct dotnet_cpu dotnet_x86_64 = {
	.arch = &arch_x86_64,

	.idioms = &dotnet_idioms,
};
