// The members of .NET's table for x86-64, which runtime/dotnet/cpu.h describes.
#pragma once

#include "runtime/dotnet/cpu.h"

extern const struct runtime_idioms dotnet_x86_idioms;
void dotnet_x86_lay_out_arguments(const struct cil_method *method, bool takes_generic_context,
				  struct argument_registers *out, struct numbered_places *arrivals);
void dotnet_x86_lay_out_windows_arguments(const struct cil_method *method,
					  bool takes_generic_context,
					  struct argument_registers *out,
					  struct numbered_places *arrivals);

extern const struct dotnet_stub_code dotnet_x86_stubs;

extern const struct dotnet_cpu_frames dotnet_x86_frames;
