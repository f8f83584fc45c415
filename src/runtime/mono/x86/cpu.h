// The members of Mono's table for x86-64, which runtime/mono/cpu.h describes.
#pragma once

#include "runtime/mono/cpu.h"

extern const struct runtime_idioms mono_x86_idioms;
void mono_x86_lay_out_arguments(const struct cil_method *method, bool is_shared,
				struct argument_registers *out);

extern const struct mono_stub_code mono_x86_stubs;
void mono_x86_mark_data(struct mono_marking *m);
void mono_x86_mark_transition(struct mono_marking *m, uint64_t function, const char *call_text);
bool mono_x86_find_use(struct bytes code, uint64_t address, mono_use_fn *visit, void *arg);
bool mono_x86_passes_result_on(struct target *target, uint64_t return_address);
