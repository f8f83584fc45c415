// Names for the numbers in compiled code.
#pragma once

#include "runtime/runtime.h"

// As runtime_ops.name_reference.
bool dotnet_name_reference(struct runtime *rt, enum reference_use use, uint64_t value,
			   struct strbuf *out);
