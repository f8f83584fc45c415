// Signals while a program runs under us: what they would do to it, and those that we get ourselves.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

// From /proc/TID/status.
struct task_status {
	pid_t process, parent;
	uint64_t pending, shared_pending, ignored, caught; // bit N-1 stands for signal N
};

bool task_status_read(pid_t tid, struct task_status *ret);
bool signal_mask_has(uint64_t mask, int number);
bool task_has_pending(pid_t tid, int number);
// Whether delivering the signal to that thread ends its process.
bool signal_is_fatal(pid_t tid, int number);
// Whether it reports a fault of the program, unlike a request to end.
bool signal_is_fault(int number);
bool signal_stops(int number);

// While these are open, the signals that would end us are blocked, and taken as events.
struct own_signals {
	int fd;
	sigset_t mask_before;
	bool typed; // the last SIGINT came from the terminal, and so reached our whole group
};

void own_signals_open(struct own_signals *signals);
// Drops those that nobody took, and puts the mask back.
void own_signals_close(struct own_signals *signals);

// How long to wait: until the deadline, or until `fd` can be read, unless that is -1.
struct wait_limit {
	uint64_t deadline_ns;
	int fd;
};

// The later one is reported where several hold.
enum wake_reason {
	WAKE_OTHER,
	WAKE_FD,
	WAKE_PASSED_TERM, // SIGTERM was passed on to the program
	WAKE_TERM,	  // a request to end, with no program to pass it on to
	WAKE_CTRL_C,
};

// Also returns when a child has news. Takes every signal that has come. `program` may be 0.
enum wake_reason own_signals_wait(struct own_signals *signals, pid_t program,
				  struct wait_limit limit);
