// Keeps a traced thread's system calls as they would be without a tracer. Each stop makes a call
// such as epoll_wait() fail with EINTR, and so does a signal that the program ignores. The call is
// restarted, which begins its timeout anew; so it is followed to its end, and given a deadline.
#pragma once

#include "target/syscalls.h"

// Zero while no call is followed.
struct restart {
	struct syscall call;
	uint64_t deadline_ns; // by which it would have timed out
	long timeout_result;
	bool entered; // the thread is in the call again
};

// At a stop for a signal, or by PTRACE_INTERRUPT.
void restart_at_stop(struct restart *restart, pid_t pid, pid_t tid);
// At a stop on entering or leaving a call. The thread is to make these while there is a deadline.
void restart_at_syscall(struct restart *restart, pid_t pid, pid_t tid);
