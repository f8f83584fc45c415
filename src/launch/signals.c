#include "launch/signals.h"

#include <fcntl.h>

#include "base/clock.h"
#include "target/procfs.h"

static uint64_t signal_mask(const char *status, const char *name)
{
	return strtoull(procfs_field(status, name), NULL, 16);
}

bool task_status_read(pid_t tid, struct task_status *ret)
{
	struct strbuf file = {0};
	procfs_read(AT_FDCWD, &file, "/proc/%d/status", tid);
	const char *status = strbuf_text(&file);
	*ret = (struct task_status){
		.process = (pid_t)procfs_number(status, "Tgid"),
		.parent = (pid_t)procfs_number(status, "PPid"),
		.pending = signal_mask(status, "SigPnd"),
		.ignored = signal_mask(status, "SigIgn"),
		.caught = signal_mask(status, "SigCgt"),
	};
	strbuf_deinit(&file);
	return ret->process != 0;
}

static bool mask_has(uint64_t mask, int number)
{
	return mask >> (number - 1) & 1;
}

bool task_has_pending(pid_t tid, int number)
{
	struct task_status status;
	return task_status_read(tid, &status) && mask_has(status.pending, number);
}

bool signal_stops(int number)
{
	return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

bool signal_is_fatal(pid_t tid, int number)
{
	if (number == SIGCHLD || number == SIGCONT || number == SIGURG || number == SIGWINCH ||
	    signal_stops(number))
		return false;
	struct task_status status;
	return task_status_read(tid, &status) && !mask_has(status.ignored | status.caught, number);
}

bool signal_is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGABRT || number == SIGSYS;
}

static sigset_t own_signals(void)
{
	static const int taken[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_LEN(taken); i++)
		sigaddset(&set, taken[i]);
	return set;
}

void own_signals_block(sigset_t *before)
{
	// If whoever started us ignores SIGCHLD, none would be sent.
	signal(SIGCHLD, SIG_DFL);
	sigset_t set = own_signals();
	sigprocmask(SIG_BLOCK, &set, before);
}

void own_signals_restore(const sigset_t *before)
{
	sigset_t set = own_signals();
	while (sigtimedwait(&set, NULL, &(struct timespec){0}) > 0)
		continue;
	sigprocmask(SIG_SETMASK, before, NULL);
}

bool own_signals_wait(pid_t program, uint64_t deadline_ns)
{
	uint64_t now = clock_now_ns();
	uint64_t left = deadline_ns > now ? MIN(deadline_ns - now, NS_PER_SECOND) : 0;
	struct timespec span = {(time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND)};
	sigset_t set = own_signals();
	siginfo_t info;
	int number = sigtimedwait(&set, &info, &span);
	if (number <= 0 || number == SIGCHLD)
		return false;
	if (number == SIGINT || !program)
		return true;
	// What the terminal sends has reached the program already.
	if (info.si_code != SI_KERNEL)
		kill(program, number);
	return false;
}
