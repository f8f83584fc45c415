// When jitglass itself starts a process, each runtime may add to the launch: environment variables,
// functions to stop at, a record of what happens before the process is read, and a way to compile
// an assembly.
#pragma once

#include "base/word_list.h"
#include "runtime/kept.h"

// How a child is to be started.
struct launch_setup {
	const char *folder;	      // private, and removed afterwards
	struct word_list environment; // "NAME=value"; starts as a copy of ours
	bool undisturbed; // it is to be measured, so nothing that costs time may be switched on
	bool records_variables; // their places are wanted, even at the price of other code
	bool is_debugged;	// gdb will run it, and no record of freed code is wanted
};

void launch_setup_init(struct launch_setup *setup, const char *folder);
void launch_setup_deinit(struct launch_setup *setup);
// NULL if the variable is not set.
const char *launch_setup_get(const struct launch_setup *setup, const char *name);
void launch_setup_set(struct launch_setup *setup, const char *name, const char *value);

// One runtime's view of one traced process, from its exec or fork to its end.
struct launch_watch {
	// Flushed before each callback. Its mappings are those of the last library load.
	const struct runtime_env *env;
	const char *folder; // as in the setup
	struct kept_list
		*freed; // copies put here show up at the final look; NULL if none is wanted
	void *state;	// the runtime's own; starts as NULL
	bool forked;	// it began as a copy of its parent, and so has a past that was not watched
	bool sees_mappings; // `mapping` has been called for all that it mapped with libc's mmap()
	bool has_ended;	    // it will run no more code, not even to flush a buffer
	// The address of a flag that `prepare` had the runtime set, and that would harm a program
	// which runs on without us: the byte is cleared before we detach. 0 if there is none.
	uint64_t flag_to_clear;
	// `stopped` may give the address of a byte here, which is then set to 1.
	uint64_t flag_to_set;
};

enum { LAUNCH_ARGUMENT_COUNT = 6 };

// A thread stands at the first instruction of one of the runtime's `stop_functions`.
struct launch_stop {
	size_t function;	     // its index in that list
	const struct module *module; // that defines it
	uint64_t arguments[LAUNCH_ARGUMENT_COUNT];
	uint64_t return_address;
};

enum stop_verdict {
	STOP_GO_ON,
	STOP_ENDING,  // the runtime is about to take itself apart: look now
	STOP_CRASHED, // an exception that nothing handles
	STOP_REFUSED, // the JIT gives up on a method, whose IL may be gone by the final look
};

// What a runtime needs to know of an assembly whose methods it is to compile.
struct compile_session {
	const char *path;	  // absolute
	const char *core_library; // the assembly from which it takes System.Object
	unsigned core_version;	  // that one's major version
	bool precompiled;	  // it holds machine code too
	const char *helper;	  // the path of the program that has the methods compiled
};

// Any member may be NULL.
struct runtime_launch_ops {
	void (*prepare)(struct launch_setup *setup);
	const struct runtime_debug_ops *debug; // runtime/debug.h
	// NULL-ended names, looked up in every ELF module as it is loaded. The other threads run on
	// during a stop, and would pass unseen: name functions that are called one at a time.
	const char *const *stop_functions;
	// So many of the first run only as the runtime ends. A program that is being measured stops
	// at no others.
	size_t ending_count;
	enum stop_verdict (*stopped)(struct launch_watch *watch, const struct launch_stop *stop);
	// The JIT calls `refusal_function` from `refusal_module` to give up on a method. Others
	// call it too, which is slow, so it is watched only on request.
	const char *refusal_function, *refusal_module;
	// The process is about to map the file `fd` as code. This too is watched only on request.
	void (*mapping)(struct launch_watch *watch, int fd);
	// Whether a breakpoint instruction in the process is for the runtime, and no
	// Debugger.Break().
	bool (*handles_traps)(struct launch_watch *watch);
	// Whether the process is a compiler or build tool that comes with the runtime.
	bool (*is_tool)(struct launch_watch *watch);
	// At the final look, `rt` has just been opened on the process, and no method has been
	// listed yet. `watch->state` outlives `rt`, which may keep a pointer to it.
	void (*hand_over)(struct launch_watch *watch, struct runtime *rt);
	// Called instead where open() found nothing: a runtime that is made from `watch->state`, or
	// NULL. It may be called more than once, and leaves the state as it is.
	struct runtime *(*revive)(struct launch_watch *watch, const struct runtime_env *env);
	// Takes apart a name that it wrote into a jitdump or perf map, which stand in for it where
	// it cannot be read. Fills the empty `name`, the method's kind and the tier. False for
	// other text.
	bool (*parse_logged_name)(const char *text, struct method_name *name, struct method *method,
				  const struct tier **tier);
	// Frees `watch->state`. It is called for every process, also where that is still NULL.
	void (*forget)(struct launch_watch *watch);
	// Removes what a process that was cut short would have removed itself.
	void (*clean_up)(struct launch_watch *watch);

	// Whether the assembly was built for this runtime.
	bool (*is_home_of)(const struct compile_session *session);
	// Appends the folders of this runtime, as it is installed here, that hold its libraries.
	void (*find_libraries)(const struct compile_session *session, struct word_list *folders);
	// Appends the words that run `session->helper` with full optimisation.
	struct error *(*prepare_compiler)(const struct compile_session *session,
					  struct launch_setup *setup, struct word_list *command);
	// Its JIT runs static constructors, where another leaves that to the code that it makes.
	bool compiling_runs_constructors;
};
