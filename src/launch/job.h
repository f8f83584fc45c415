// Ends the processes of a launched program as a shell ends a job: with a signal that they can
// handle, and by force only after a wait. A process in a session of its own is no part of the job.
#pragma once

#include "base/diagnostics.h"
#include "launch/signals.h"

enum { JOB_GRACE_SECONDS = 5 };

struct job_process {
	pid_t pid;
	int folder; // /proc/PID, which never passes to another process that gets the id
	int signal; // the last one that it got; 0 for none
};

// Zero but for `session`.
struct job {
	pid_t session;
	VEC(struct job_process) processes;
	struct diagnostics *diagnostics; // may be NULL
};

// Adds a process and its descendants. `signal` is a request to end that it has had, or 0.
void job_add(struct job *job, pid_t pid, int signal);
// Sends SIGINT or SIGTERM to each that has had no request yet.
void job_ask(struct job *job, int signal);
// Waits until all have ended, or until the deadline; false then. A request to end that we get
// ourselves ends the wait too, and sets `*impatient`. `signals` may be NULL.
bool job_await(struct job *job, struct own_signals *signals, uint64_t deadline_ns, bool *impatient);
// After job_ask(): waits, sends SIGTERM to those that outlast a SIGINT, and kills the rest.
// Frees the job.
void job_finish(struct job *job, struct own_signals *signals, bool impatient);
