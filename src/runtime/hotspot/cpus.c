// The list of the CPUs that this back end supports.
#include "runtime/hotspot/cpu.h"

extern const struct jvm_cpu jvm_x86_64, jvm_aarch64;

const struct jvm_cpu *jvm_cpu_for(const struct arch *arch)
{
	static const struct jvm_cpu *const cpus[] = {&jvm_x86_64, &jvm_aarch64};
	for (size_t i = 0; i < ARRAY_LEN(cpus); i++)
		if (cpus[i]->arch == arch)
			return cpus[i];
	return NULL;
}

const struct runtime_idioms *jvm_idioms_for(const struct arch *arch)
{
	const struct jvm_cpu *cpu = jvm_cpu_for(arch);
	return cpu ? cpu->idioms : NULL;
}
