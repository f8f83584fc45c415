// Where a method's try blocks and funclets are. The JIT compiles each handler and filter as a
// function of its own, after the main body.
#pragma once

#include "runtime/runtime.h"

// As runtime_ops.read_marks.
void dotnet_read_marks(struct runtime *rt, const struct method *method, struct bytes bytes,
		       struct code_marks *out);
