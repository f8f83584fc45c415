// What a runtime adds when jitglass itself starts the program: environment, functions to stop at,
// and a record of what happened before the final look. launch/ does the tracing.
#pragma once

#include "runtime/runtime.h"

// How a child is to be started.
struct launch_setup {
	const char *folder;	 // private, and removed afterwards
	VEC(char *) environment; // "NAME=value", owned; starts as a copy of ours
};

// NULL if the variable is not set.
const char *launch_setup_get(const struct launch_setup *setup, const char *name);
void launch_setup_set(struct launch_setup *setup, const char *name, const char *value);

// One runtime's view of one traced process, from its exec or fork to its end.
struct launch_watch {
	const struct runtime_env *env; // flushed and refreshed before each callback
	const char *folder;	       // as in the setup
	void *state;		       // the runtime's own; starts as NULL
};

enum { LAUNCH_ARGUMENT_COUNT = 6 };

// A thread stands at the first instruction of one of the runtime's `stop_functions`.
struct launch_stop {
	size_t function;	     // its index in that list
	const struct module *module; // that defines it
	uint64_t arguments[LAUNCH_ARGUMENT_COUNT];
};

enum stop_verdict {
	STOP_GO_ON,
	STOP_ENDING,  // the runtime is about to take itself apart: look now
	STOP_CRASHED, // an exception that nothing handles
};

// Any member may be NULL.
struct runtime_launch_ops {
	void (*prepare)(struct launch_setup *setup);
	// NULL-ended names, looked up in every ELF module as it is loaded. The other threads run on
	// during a stop, and would pass unseen: name functions that are called one at a time.
	const char *const *stop_functions;
	enum stop_verdict (*stopped)(struct launch_watch *watch, const struct launch_stop *stop);
	// At the final look, `rt` has just been opened on the process, and no method has been
	// listed yet. `watch->state` outlives `rt`, which may keep a pointer to it.
	void (*hand_over)(struct launch_watch *watch, struct runtime *rt);
	// Frees `watch->state`. It is called for every process, also where that is still NULL.
	void (*forget)(struct launch_watch *watch);
};
