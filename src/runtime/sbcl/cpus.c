// The list of the CPUs that this back end supports.
#include "runtime/sbcl/cpu.h"

extern const struct sbcl_cpu sbcl_x86_64;

const struct sbcl_cpu *sbcl_cpu_for(const struct arch *arch)
{
	return sbcl_x86_64.arch == arch ? &sbcl_x86_64 : NULL;
}

const struct runtime_idioms *sbcl_idioms_for(const struct arch *arch)
{
	const struct sbcl_cpu *cpu = sbcl_cpu_for(arch);
	return cpu ? cpu->idioms : NULL;
}
