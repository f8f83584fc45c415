#include "runtime/mono/x86/cpu.h"

#include "arch/x86/isa.h"

const struct mono_cpu mono_x86_64 = {
	.arch = &arch_x86_64,
	.frames = &mono_x86_frames,

	.idioms = &mono_x86_idioms,
	.lay_out_arguments = mono_x86_lay_out_arguments,

	.stubs = &mono_x86_stubs,
	.mark_data = mono_x86_mark_data,
	.mark_transition = mono_x86_mark_transition,
	.find_use = mono_x86_find_use,
	.passes_result_on = mono_x86_passes_result_on,
};

const struct mono_cpu mono_x86_32 = {
	.arch = &arch_x86_32,
	.frames = &mono_x86_32_frames,
	.idioms = &mono_x86_32_idioms,
	.lay_out_arguments = mono_x86_32_lay_out_arguments,
	.stubs = &mono_x86_32_stubs,
	.mark_data = mono_x86_32_mark_data,
	.mark_transition = mono_x86_mark_transition,
	.find_use = mono_x86_32_find_use,
	.passes_result_on = mono_x86_32_passes_result_on,
};
