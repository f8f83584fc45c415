// What a listing should point out in Mono's code: handlers, constants, and in a wrapper the steps
// of leaving managed code.
#pragma once

#include "runtime/mono/mono.h"

void mono_read_marks(struct runtime *rt, const struct method *method, struct bytes code,
		     struct code_marks *out);
