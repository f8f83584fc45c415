// The members of Mono's tables for x86-64 and 32-bit x86, which runtime/mono/cpu.h describes.
#pragma once

#include "runtime/mono/cpu.h"

extern const struct runtime_idioms mono_x86_idioms, mono_x86_32_idioms;
void mono_x86_lay_out_arguments(const struct cil_method *method, bool is_shared,
				struct argument_registers *out, struct numbered_places *arrivals);

extern const struct mono_stub_code mono_x86_stubs, mono_x86_32_stubs;
void mono_x86_mark_data(struct mono_marking *m);
void mono_x86_mark_transition(struct mono_marking *m, uint64_t function, const char *call_text);
bool mono_x86_find_use(struct target *target, struct bytes code, uint64_t address,
		       mono_use_fn *visit, void *arg);
bool mono_x86_passes_result_on(struct target *target, uint64_t return_address);

extern const struct mono_cpu_frames mono_x86_frames, mono_x86_32_frames;

void mono_x86_32_lay_out_arguments(const struct cil_method *method, bool is_shared,
				   struct argument_registers *out,
				   struct numbered_places *arrivals);
void mono_x86_32_mark_data(struct mono_marking *m);
bool mono_x86_32_find_use(struct target *target, struct bytes code, uint64_t address,
			  mono_use_fn *visit, void *arg);
bool mono_x86_32_passes_result_on(struct target *target, uint64_t return_address);

// MonoLMF, the record of a thread's last managed frame: mini/mini-amd64.h
enum {
	LMF_PREVIOUS = 0, // with the tags below in its low bits
	LMF_RBP = 8,
	LMF_RSP = 16,
	LMF_CONTEXT = 24, // of a trampoline's
	LMF_OF_DEBUGGER_OR_INTERPRETER = 2,
	LMF_OF_TRAMPOLINE = 4,
	LMF_TAGS = 7,
};

// The same in 32-bit code: mini/mini-x86.h
enum {

	LMF_32_ESP = 12, // only of a trampoline's
	LMF_32_EBX = 16,
	LMF_32_EDI = 20,
	LMF_32_ESI = 24,
	LMF_32_EBP = 28,
	LMF_32_EIP = 32,
	LMF_32_SIZE = 36,
	LMF_32_OF_TRAMPOLINE = 1,
	LMF_32_TAGS = 3,
};
