// From machine code to IL offsets and source lines.
#pragma once

#include "runtime/mono/mono.h"

void mono_read_positions(struct runtime *rt, const struct method *method, bool with_lines,
			 struct code_positions *out);
bool mono_embedded_source(struct runtime *rt, const struct source_file *file, struct bytes *ret);
