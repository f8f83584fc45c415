// The members of Mono's table for x86-64, which runtime/mono/cpu.h describes.
#pragma once

#include "runtime/mono/cpu.h"

extern const struct runtime_idioms mono_x86_idioms;
void mono_x86_lay_out_arguments(const struct cil_method *method, bool is_shared,
				struct argument_registers *out);
