// 32-bit x86, as far as a Windows dump needs it: instructions, and frames by their frame pointers.
#include "arch/x86/frames.h"

static bool has_no_known_effect(struct bytes code, uint64_t address, struct stack_effect *ret)
{
	(void)code;
	(void)address;
	*ret = (struct stack_effect){0};
	return false;
}

static const struct arch_frames frames = {
	.stack_alignment = 4,
	.sp_name = "esp",
	.fp_name = "ebp",
	.ends_with_call = x86_ends_with_call,
	.stack_effect = has_no_known_effect,
};

static const struct arch_kernel no_kernel;

const struct arch arch_x86_32 = {
	.name = "x86",
	.word_size = 4,
	.isa = &x86_32_isa,
	.frames = &frames,
	.kernel = &no_kernel,
	.windows = &x86_32_windows,
};
