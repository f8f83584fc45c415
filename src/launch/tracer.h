// Runs a program and all its descendants under ptrace, and reports what is worth a decision.
// If we die, the guardian ends them.
#pragma once

#include "launch/breakpoints.h"
#include "launch/restart.h"
#include "launch/signals.h"
#include "launch/spawn.h"
#include "launch/survivor.h"

enum tracee_state {
	TRACEE_RUNNING,
	TRACEE_REPORTED, // stopped, for a reason that nobody has looked at yet
	TRACEE_WAITING,	 // stopped, and to be resumed
	TRACEE_LEAVING,	 // past its last stop
};

struct traced_thread {
	pid_t tid;
	enum tracee_state state;
	int status;	     // of its stop, from waitpid()
	int signal;	     // to deliver when it resumes
	uint64_t breakpoint; // that it stands on, or 0
	struct restart restart;
	unsigned routine_stops; // for a signal, or for starting a thread
	bool to_loosen;
};

struct traced_process {
	pid_t pid;
	VEC(struct traced_thread) threads;
	struct breakpoints breakpoints;
	bool held;	    // its threads stay stopped
	bool husk;	    // forked from a process with threads, so it can only go on to exec()
	bool loose;	    // some of its threads are not traced, and not in `threads`
	bool handles_traps; // its own SIGTRAPs are delivered like any signal
	bool gone;
	int exit_status; // from waitpid(), once it is gone
	void *user;
};

struct tracer {
	VEC(struct traced_process *) processes; // oldest first
	struct traced_process *departed;	// that the last event reported as gone
	struct spawned first;
	pid_t root;		      // 0 once it is gone
	bool interrupted, terminated; // by Ctrl-C; by a SIGTERM that was passed on
	struct guardian guardian;
	struct own_signals signals;
};

enum trace_event_kind {
	TRACE_LIMIT, // of the wait
	TRACE_CTRL_C,
	TRACE_TERM,   // we got SIGTERM, and have passed it on if the first process was there
	TRACE_COSTLY, // a thread keeps stopping, and could be let loose
	TRACE_EXEC,
	TRACE_BREAKPOINT,   // one of ours
	TRACE_TRAP,	    // the program's own; it is not delivered
	TRACE_FATAL_SIGNAL, // about to be delivered
	TRACE_OVERFLOW,	    // of a stack; the program is about to handle its signal
	TRACE_EXITING,	    // its memory is still there; reported for each thread
	TRACE_GONE,
};

// The thread stays stopped, and the process valid, until the next event is asked for.
struct trace_event {
	enum trace_event_kind kind;
	struct traced_process *process;
	pid_t tid;
	struct breakpoint breakpoint;
	siginfo_t signal; // si_signo is 0 if none is involved
};

struct error *tracer_start(struct tracer *tracer, char *const *words, char *const *environment);
struct trace_event tracer_next(struct tracer *tracer, struct wait_limit limit);
// Resumes the threads whose stops need no decision, and waits for nothing.
void tracer_serve(struct tracer *tracer);
// After TRACE_COSTLY. The thread is no longer traced, nor is what it starts, and the breakpoints
// go. The other threads still show the end of the process, and a hold takes all of them back.
void tracer_loosen(const struct trace_event *event);
// After TRACE_TRAP. The process gets that SIGTRAP, and all later ones until its next exec.
void tracer_deliver_traps(const struct trace_event *event);
// Stops every thread, within a deadline, until `held` is cleared.
void tracer_hold(struct tracer *tracer, struct traced_process *process);
void tracer_hold_all(struct tracer *tracer);
// Any thread that is in a ptrace stop, or 0.
pid_t traced_process_stopped_thread(const struct traced_process *process);
// Whether the signal is on its way to a process that is held.
bool traced_process_awaits(const struct traced_process *process, int signal);
// The thread `kept`, unless that is 0, stays stopped until tracer_detach_thread().
void tracer_detach_all(struct tracer *tracer, pid_t kept);
void tracer_detach_thread(pid_t tid);
void tracer_deinit(struct tracer *tracer);
