// The list of the CPUs that this back end supports.
#include "runtime/mono/cpu.h"

extern const struct mono_cpu mono_x86_64, mono_x86_32, mono_aarch64;

const struct mono_cpu *mono_cpu_for(const struct arch *arch)
{
	static const struct mono_cpu *const cpus[] = {&mono_x86_64, &mono_x86_32, &mono_aarch64};
	for (size_t i = 0; i < ARRAY_LEN(cpus); i++)
		if (cpus[i]->arch == arch)
			return cpus[i];
	return NULL;
}

const struct runtime_idioms *mono_idioms_for(const struct arch *arch)
{
	const struct mono_cpu *cpu = mono_cpu_for(arch);
	return cpu ? cpu->idioms : NULL;
}
