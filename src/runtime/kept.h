// Kept code is a copy of code that will be gone by the time somebody asks about it. A launched
// program frees code before it is looked at, and a profiled one frees code that has samples.
//
// A list owns its copies. They do not point into the runtime that they were read from, so they may
// outlive it.
#pragma once

#include "runtime/runtime.h"

struct kept_code {
	const struct runtime_ops *ops; // of the runtime that compiled it
	struct method method;
	const char *name, *module; // NULL if not known
	const uint8_t *bytes;	   // method.size of them
	struct method_info info;   // the parts in INFO_KEPT
};

// Zero is empty.
struct kept_list {
	VEC_OF(struct kept_code *);
	struct arena storage;
	size_t size; // roughly, in bytes
	bool full;   // code was turned away for lack of room
};

// Copies all that `rt` tells of a method that is still there. NULL if it cannot be read.
struct kept_code *kept_list_copy(struct kept_list *list, struct runtime *rt,
				 const struct method *method);
// For code that is known from a record. Copies the name and the bytes.
struct kept_code *kept_list_add(struct kept_list *list, const struct runtime_ops *ops,
				const struct method *method, const struct method_name *name,
				const uint8_t *bytes);
void kept_list_deinit(struct kept_list *list);
