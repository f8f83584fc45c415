// A launch session runs a command line, and hands out a program for each of its processes when that
// stops to be looked at (launch/launch.h says when).
//
//	struct session_launch run = {0};
//	TRY(session_launch_start(&run, &options, &(struct launch_options){.words = argv}));
//	while (session_launch_next(&run))
//		session_launch_answer(&run, print_stacks(run.program));
//	return session_launch_finish(&run);
//
// A shell script may start many processes. The launch succeeds if one of them was answered for, and
// the failures of the others then become warnings.
#pragma once

#include "launch/launch.h"
#include "session/session.h"

// Starts as zero, but for its first two fields.
struct session_launch {
	bool wants_one;	 // after the first answer, further processes are left out with a warning
	bool needs_code; // it is an error if the program ends before it has compiled any

	// Valid from session_launch_next() until session_launch_answer(), which destroys the
	// program.
	struct program *program;
	struct stop_event stop;
	// Set by session_launch_finish(). Its pid is 0 if the command line could not be run.
	struct launch_outcome outcome;

	// The rest is for this folder.
	const struct session_options *options;
	struct launch_options launch_options;
	struct launch *launch;
	struct error *failure; // the first that matters
	bool answered;
};

// The diagnostics are those of `options`, which must last until the finish. So must the strings of
// `launch`.
struct error *session_launch_start(struct session_launch *run,
				   const struct session_options *options,
				   const struct launch_options *launch);
// Lets the processes run until one of them stops to be looked at. False when none is left.
bool session_launch_next(struct session_launch *run);
// Must follow each true session_launch_next(). Consumes `err`, the result of looking at the
// program.
void session_launch_answer(struct session_launch *run, struct error *err);
// Ends or detaches from what still runs, and warns if the command line failed. It may come early.
struct error *session_launch_finish(struct session_launch *run);

// The rest is for this folder.

// Warns that the stopped process is not looked at.
void session_launch_leave_out(const struct session_launch *run);
// Lets the launch run to its end, with that warning for each process.
void session_launch_leave_out_rest(struct session_launch *run);
// An error if `program` is exiting and has only its runtime's stubs, as after `mono missing.exe`.
// Such a result must not take the place of an earlier run's.
struct error *session_launch_require_code(const struct session_launch *run,
					  struct program *program);
// Tells a program of the stopped process that this has crashed, if it has.
void session_note_crash(struct live_program *live, const struct stop_event *stop);
