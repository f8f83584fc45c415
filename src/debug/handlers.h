// gdb ends a `next` or a `finish` at a return address, which an exception never comes back to. So
// it is also to stop in the handlers that may catch one.
#pragma once

#include "program/program.h"

struct handler_starts {
	VEC_OF(uint64_t);
};

// Appends where the body of each of the method's handlers starts. A handler has its method's frame
// pointer there, even if it runs in a frame of its own.
void handlers_find(struct program *program, struct program_method *method,
		   struct handler_starts *out);
