// The members of Mono's table for AArch64, which runtime/mono/cpu.h describes.
#pragma once

#include "arch/aarch64/frames.h"
#include "runtime/mono/cpu.h"

extern const struct runtime_idioms mono_a64_idioms;

extern const struct mono_stub_code mono_a64_stubs;
void mono_a64_mark_data(struct mono_marking *m);
void mono_a64_mark_transition(struct mono_marking *m, uint64_t function, const char *call_text);
bool mono_a64_find_use(struct target *target, struct bytes code, uint64_t address,
		       mono_use_fn *visit, void *arg);
bool mono_a64_passes_result_on(struct target *target, uint64_t return_address);

extern const struct mono_cpu_frames mono_a64_frames;

// mini/mini-arm64.h
enum { CONTEXT_REGISTER = 15 }; // for a generic context, or an interface's method

// MonoLMF, the record of a thread's last managed frame.
enum {
	LMF_PREVIOUS = 0, // with the tags below in its low bits
	LMF_PC = 16,
	LMF_X19 = 24, // up to x28
	LMF_FP = 104,
	LMF_SP = 112,
	LMF_SIZE = 120,
	LMF_OF_DEBUGGER_OR_INTERPRETER = 2,
	LMF_TAGS = 3,
};
