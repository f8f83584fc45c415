#include "runtime/mono/aarch64/cpu.h"

#include "runtime/cil_arguments.h"

// The generic context has a register of its own (get_call_info in mini/mini-arm64.c).
static void lay_out_arguments(const struct cil_method *method, bool is_shared,
			      struct argument_registers *out, struct numbered_places *arrivals)
{
	cil_lay_out_in_banks((struct argument_banks){0, A64_DWARF_V0, ARGUMENT_REGISTERS_MAX},
			     method, is_shared, false, out, arrivals);
}

const struct mono_cpu mono_aarch64 = {
	.arch = &arch_aarch64,
	.frames = &mono_a64_frames,
	.mutex_extra = 8,

	.idioms = &mono_a64_idioms,
	.lay_out_arguments = lay_out_arguments,

	.stubs = &mono_a64_stubs,
	.mark_data = mono_a64_mark_data,
	.mark_transition = mono_a64_mark_transition,
	.find_use = mono_a64_find_use,
	.passes_result_on = mono_a64_passes_result_on,
};
