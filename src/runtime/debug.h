// This table tells what a debugger must know to live with a runtime: which signals are the
// runtime's own business, and where it can be caught between making code and running it. A runtime
// without the table can be debugged too, but its new code is known only at the next stop.
#pragma once

#include "runtime/launch.h"

// A hook is an instruction that a thread reaches when a method's code is complete, and method_at()
// finds it, but before it has run. The address of that code must then be in a register, or within
// HOOK_STACK_SIZE bytes of the stack pointer. A hook may also be reached at other times.
enum { HOOK_STACK_SIZE = 512 };

struct code_hooks {
	VEC_OF(uint64_t);
	bool are_provisional; // they are only a later moment at which to ask again
};

// Any member may be zero.
struct runtime_debug_ops {
	const int *own_signals; // those that it uses in normal running, ended by 0
	// It turns a fault in its code into an exception only if the address is below this. With 0,
	// any such fault is left to it.
	uint64_t null_page_size;
	bool informs_debuggers; // they know its code already
	// Each MARK_REGION starts an exception handler, as debug/handlers.h expects them.
	bool regions_are_handlers;
	// A struct of one word is returned as an integer, whatever its fields are. A larger one is
	// returned in a buffer, whose address the callee need not give back.
	bool has_own_struct_results;
	// The target has run, so types that were not loaded may be so now.
	void (*expect_new_types)(struct runtime *rt);
	// Appends its hooks, if the target has loaded it. It may not have started yet.
	void (*find_hooks)(const struct runtime_env *env, struct code_hooks *out);
	// Where a hook has the address of a record and not of its code, gives the code's. `word`
	// may be anything.
	uint64_t (*code_at_hook)(struct runtime *rt, uint64_t word);
	// Where a breakpoint on the method goes, if not at its start.
	uint32_t (*stop_offset)(struct runtime *rt, const struct method *method);
	// Whether it may have made the fault at `pc` on purpose. It may not have started yet.
	bool (*expects_fault)(const struct runtime_env *env, uint64_t pc);
};

// An empty table for a runtime that has none.
static inline const struct runtime_debug_ops *runtime_debug_of(const struct runtime_ops *ops)
{
	static const struct runtime_debug_ops none;
	return ops->launch && ops->launch->debug ? ops->launch->debug : &none;
}
