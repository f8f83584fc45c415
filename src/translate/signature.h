// The signature in a function's heading, and what it says of the argument registers. A register
// may hold `this`, a buffer for the result or a generic context, and only the headings of .NET's
// JIT can rule those out.
#pragma once

#include "base/arena.h"
#include "explain/convention.h"

// Shelf.Count(Int32[]), Shelf:Twice(int):int (FullOpts): or square(int):
bool is_signature(const char *line);
// Says what each register holds at the entry, as in struct explain_options. One of which that is
// not known is left as it is.
void signature_name_registers(const char *heading, const struct calling_convention *convention,
			      struct arena *texts, const char *ret[CONVENTION_REGISTERS_MAX]);
