// `jitglass debug` runs the real gdb, and gives it what it lacks. gdb controls the process. A
// script in it (gdb/jitglass_gdb/) asks jitglass, which stays its parent and reads the process as
// ever, for symbol files of the JIT's code, and for the answers that such files cannot hold.
//
// This folder and launch/ are the only code that writes to a process.
#pragma once

#include "session/session.h"

// The strings must outlast the run.
struct debug_options {
	const struct session_options *session;
	const char *target;	       // a process id or a core; NULL with `launch`
	char *const *launch;	       // NULL-ended
	struct session_words methods;  // to stop in
	struct session_words commands; // for gdb, at the first stop
	bool is_batch;
	bool keep_running; // a batch lets go of a launched program, and does not end it
	uint64_t after_ns; // the first stop comes after this long at the latest; 0 for no limit
};

// Returns when gdb has ended, with its exit code.
struct error *debug_run(const struct debug_options *options, int *ret);
