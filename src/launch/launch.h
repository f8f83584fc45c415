// A launch runs a program and its descendants under ptrace, and reports a stop event whenever one
// of those processes is to be looked at: when it exits, crashes or asks for a debugger, when its
// time is up, or at Ctrl-C. launch/ is the only code that writes to a process, and only to one that
// it started.
//
//	TRY(launch_start(&options, &launch));
//	while (launch_run(launch, (struct wait_limit){UINT64_MAX, -1}, &stop) != LAUNCH_OVER)
//		...
//	return launch_finish(launch, &outcome);
//
// The strings of the options must last until launch_finish(), which frees the launch. Commands use
// it through session/launch.h, which opens each stopped process as a program.
#pragma once

#include "launch/watch.h"

struct launch;

struct launch_options {
	char *const *words; // NULL-ended
	uint64_t after_ns;  // look after this long; 0 for no limit
	bool keep_running;  // what still runs at the end is let go, not ended
	bool at_refusals;   // also look whenever a JIT refuses a method
	// The program is to run as it would alone: nothing is switched on in it, no freed code is
	// kept, and a JIT's thread that keeps stopping is no longer traced.
	bool undisturbed;
	bool records_variables;	    // even in a runtime that then compiles other code
	bool watches_mappings;	    // tell the runtimes of each file that is mapped as code
	const char *process_filter; // only processes whose command line has this; may be NULL
	struct diagnostics *diagnostics;
};

enum launch_reason {
	REASON_EXIT,
	REASON_CRASH,
	REASON_BREAK,
	REASON_AFTER,
	REASON_INTERRUPT, // Ctrl-C, or a SIGTERM that did not end the program
};

// A process to look at. Its threads stay stopped until the next call of launch_run().
struct stop_event {
	pid_t pid;
	unsigned number; // as in struct launch_process
	enum launch_reason reason;
	bool has_jit;
	bool is_helper;		     // it ends well, and the program itself has a JIT and runs on
	bool at_refusal;	     // the process runs on, and will stop again to be looked at
	pid_t tid;		     // that got the signal, or did not handle an exception
	siginfo_t signal;	     // si_signo is 0 unless a signal is about to end the process
	struct process_watch *watch; // what was seen of the process; the launch owns it
};

struct launch_outcome {
	enum launch_reason reason;
	int exit_code; // -1 unless the program itself exited
	int signal;    // that ended it, unless we did; or 0
	pid_t pid;
	pid_t left_running; // the oldest process that was let go, or 0
	bool looked;	    // at any process
};

enum launch_step { LAUNCH_LOOK, LAUNCH_RUNNING, LAUNCH_OVER };

struct error *launch_start(const struct launch_options *options, struct launch **ret);
// Lets the program run until a process is to be looked at, or until the limit.
enum launch_step launch_run(struct launch *launch, struct wait_limit limit, struct stop_event *ret);
// Ends whatever still runs, as launch/job.h says, or lets go of it. It fails if the program could
// not be started.
struct error *launch_finish(struct launch *launch, struct launch_outcome *ret);
const char *launch_reason_name(enum launch_reason reason);

// A process. After an exec it counts as a new one, with the same pid and another number.
struct launch_process {
	pid_t pid;
	unsigned number; // never used twice
};

// Between calls of launch_run(): each process that may yet be looked at. Start `cursor` at 0.
bool launch_next_process(const struct launch *launch, size_t *cursor, struct launch_process *ret);
// Records that the process has a JIT, since no sign of that may be left by the time it exits.
void launch_note_jit(struct launch *launch, struct launch_process process);
// Resumes the threads whose stops need no decision. Call it now and then during long work.
void launch_serve(struct launch *launch);
