#include "runtime/dotnet/x86/cpu.h"

#include "arch/x86/isa.h"

const struct dotnet_cpu dotnet_x86_64 = {
	.arch = &arch_x86_64,

	.idioms = &dotnet_x86_idioms,
	.lay_out_arguments = dotnet_x86_lay_out_arguments,

	.stubs = &dotnet_x86_stubs,
};
