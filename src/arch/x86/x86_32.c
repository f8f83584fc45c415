// 32-bit x86. Its pasted listings are a mode of x86-64's.
#include "arch/x86/frames.h"
#include "arch/x86/isa.h"

extern const struct arch_linking x86_32_linking;

const struct arch arch_x86_32 = {
	.name = "x86",
	.word_size = 4,
	.isa = &x86_32_isa,
	.linking = &x86_32_linking,
	.frames = &x86_32_frames,
	.kernel = &x86_32_kernel,
	.storage = &x86_32_storage,
	.windows = &x86_32_windows,
};
