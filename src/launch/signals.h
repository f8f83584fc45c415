// Signals while a program runs under us: what they would do to it, and those that we get ourselves.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

// From /proc/TID/status.
struct task_status {
	pid_t process, parent;
	uint64_t pending, ignored, caught; // bit N-1 stands for signal N
};

bool task_status_read(pid_t tid, struct task_status *ret);
bool task_has_pending(pid_t tid, int number);
// Whether delivering the signal to that thread ends its process.
bool signal_is_fatal(pid_t tid, int number);
// Whether it reports a fault of the program, unlike a request to end.
bool signal_is_fault(int number);
bool signal_stops(int number);

// Blocks the signals that own_signals_wait() takes, and gives the mask as it was.
void own_signals_block(sigset_t *before);
// Drops those that nobody took, and puts the mask back.
void own_signals_restore(const sigset_t *before);
// Waits until a child has news or the deadline passes, and passes signals meant for the program on
// to it. True if the user pressed Ctrl-C.
bool own_signals_wait(pid_t program, uint64_t deadline_ns);
