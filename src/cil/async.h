// A compiler turns an async method into a state machine: a type whose fields are the method's
// variables, and whose MoveNext() is its body. One field holds the number of the await at which it
// is suspended. This reads the machines of Roslyn's C# and Visual Basic, and of mcs.
#pragma once

#include "base/vec.h"
#include "cil/class.h"
#include "cil/symbols.h"

enum machine_field { MACHINE_OTHER, MACHINE_STATE, MACHINE_BUILDER, MACHINE_AWAITER };

// The state of a machine that is running or has not started, and with mcs of a finished one.
enum { MACHINE_RUNNING = -1 };

enum machine_field async_field_role(const char *name);

struct await_point {
	int32_t state;
	const char *awaiter; // the name of the field that holds it
	struct il_line line; // 0 if it is not known
};

struct await_points {
	VEC_OF(struct await_point);
};

// Appends the awaits of a machine. False if its IL cannot be read.
bool async_read_awaits(struct cil_class *machine, const struct cil_symbols *symbols,
		       struct await_points *out);
// The MethodDef row that the machine was made from, or 0.
uint32_t async_method_of(const struct cil_class *machine);
