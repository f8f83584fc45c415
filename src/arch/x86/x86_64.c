#include "arch/x86/frames.h"
#include "arch/x86/isa.h"
#include "arch/x86/parse.h"

extern const struct arch_linking x86_64_linking;

const struct arch arch_x86_64 = {
	.name = "x86-64",
	.word_size = 8,
	.isa = &x86_isa,
	.linking = &x86_64_linking,
	.text = &x86_text,
	.frames = &x86_64_frames,
	.kernel = &x86_64_kernel,
	.storage = &x86_64_storage,
	.windows = &x86_64_windows,
};
