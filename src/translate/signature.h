// The signature in a function's heading, and what it says of the argument registers. A register
// may hold `this`, a buffer for the result or a generic context, and only the headings of .NET's
// JIT can rule those out.
#pragma once

#include "arch/convention.h"

// Shelf.Count(Int32[]), Shelf:Twice(int):int (FullOpts): or square(int):
bool is_signature(const char *line);
// Fills the zeroed `ret`, as far as the heading tells.
void signature_name_registers(const char *heading, const struct calling_convention *convention,
			      struct argument_registers *ret);
