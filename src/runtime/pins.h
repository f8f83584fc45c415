// A pinned GC handle keeps an object from being moved by the collector, usually because native code
// has its address. A runtime that has such handles lists them through this table, and lends each
// pin to the visitor for the length of that call.
#pragma once

#include "runtime/runtime.h"

struct pin {
	uint64_t handle; // as the program sees it
	uint64_t object;
	const char *type; // as in C#: "byte[]"; NULL if it is not known
	uint64_t size;	  // of the whole object, in bytes; 0 if it is not known
};

// The pin and its text are lent for the length of the call.
typedef void pin_visit_fn(void *arg, const struct pin *pin);

struct runtime_pin_ops {
	// Each pinned handle that holds an object, in any order.
	struct error *(*each_pin)(struct runtime *rt, pin_visit_fn *visit, void *arg);
};
