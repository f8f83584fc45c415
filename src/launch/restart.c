#include "launch/restart.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"

static bool is_followed(const struct restart *restart, const struct syscall *call)
{
	return restart->deadline_ns && memcmp(&restart->call, call, sizeof(*call)) == 0;
}

void restart_at_stop(struct restart *restart, pid_t pid, pid_t tid)
{
	struct syscall call;
	uint64_t now = clock_now_ns();
	bool restarted = syscall_restart(tid, &call);
	if (restart->deadline_ns && now >= restart->deadline_ns) {
		if (is_followed(restart, &call))
			syscall_set_result(tid, restart->timeout_result);
		*restart = (struct restart){0};
	} else if (restarted && !is_followed(restart, &call)) {
		struct syscall_timeout timeout = syscall_timeout(tid, &call);
		if (!timeout.ns)
			timeout = syscall_socket_timeout(pid, &call);
		*restart = (struct restart){call, timeout.ns ? now + timeout.ns : 0, timeout.result,
					    false};
	}
}

void restart_at_syscall(struct restart *restart, pid_t pid, pid_t tid)
{
	struct syscall call;
	long result = syscall_read(tid, &call);
	bool leaving = restart->entered;
	restart->entered = !leaving;
	// A signal's handler makes another call first, if only to return.
	if (!is_followed(restart, &call) || (leaving && result != -EINTR))
		*restart = (struct restart){0};
	else if (leaving)
		restart_at_stop(restart, pid, tid);
}
