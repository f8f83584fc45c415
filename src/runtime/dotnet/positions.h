// From code to IL offsets, by the map that the compiler left, and on to source lines.
#pragma once

#include "runtime/dotnet/dotnet.h"

// Decodes the bounds of a method's debug information (vm/debuginfostore.cpp). They are
// `bit_packed` from .NET 10 on.
void decode_il_map(struct bytes debug_info, bool bit_packed, struct code_positions *out);

// As runtime_ops.read_positions and embedded_source.
void dotnet_read_positions(struct runtime *rt, const struct method *method, bool with_lines,
			   struct code_positions *out);
bool dotnet_embedded_source(struct runtime *rt, const struct source_file *file, struct bytes *ret);
