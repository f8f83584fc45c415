// The list of the CPUs that this back end supports.
#include "runtime/dotnet/cpu.h"

extern const struct dotnet_cpu dotnet_x86_64, dotnet_aarch64;

const struct dotnet_cpu *dotnet_cpu_for(const struct arch *arch)
{
	static const struct dotnet_cpu *const cpus[] = {&dotnet_x86_64, &dotnet_aarch64};
	for (size_t i = 0; i < ARRAY_LEN(cpus); i++)
		if (cpus[i]->arch == arch)
			return cpus[i];
	return NULL;
}

const struct runtime_idioms *dotnet_idioms_for(const struct arch *arch)
{
	const struct dotnet_cpu *cpu = dotnet_cpu_for(arch);
	return cpu ? cpu->idioms : NULL;
}
