#include "runtime/mono/cpu.h"

#include "arch/x86/isa.h"
#include "runtime/mono/idioms.h"

const struct mono_cpu mono_x86_64 = {
	.arch = &arch_x86_64,

	.idioms = &mono_idioms,
};
