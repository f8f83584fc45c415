// The functions that an object describes, from its symbols and its subprograms together. Where the
// two disagree, or a symbol is written in the wrong way, a function is where the producer meant it.
#pragma once

#include "jitobject/info.h"

struct object_function {
	const char *name; // as it is written, perhaps mangled; NULL if it has none
	struct range range;
	bool end_is_known;			   // otherwise it reaches to the next function
	const struct object_symbol *symbol;	   // NULL if it has none
	const struct debug_subprogram *subprogram; // likewise; it may lack or misstate the range
};

// By address, one for each address: aliases are left out.
struct object_functions {
	VEC_OF(struct object_function);
};

void object_list_functions(const struct object *object, const struct debug_info *info,
			   struct object_functions *out);
// The bytes that the object itself has for the function; empty if it has not all of them.
struct bytes object_function_code(const struct object_function *function,
				  const struct object *object);
