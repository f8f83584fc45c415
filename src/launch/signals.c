#include "launch/signals.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"

enum { STATUS_SIZE_MAX = 1 << 20 }; // its list of groups can be long

static uint64_t status_field(const struct strbuf *status, const char *label, int base)
{
	const char *found = strstr(strbuf_text(status), label);
	return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

bool task_status_read(pid_t tid, struct task_status *ret)
{
	char path[48];
	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	struct strbuf status = {0};
	error_destroy(file_read(path, STATUS_SIZE_MAX, &status));
	*ret = (struct task_status){
		.process = (pid_t)status_field(&status, "\nTgid:", 10),
		.parent = (pid_t)status_field(&status, "\nPPid:", 10),
		.pending = status_field(&status, "\nSigPnd:", 16),
		.ignored = status_field(&status, "\nSigIgn:", 16),
		.caught = status_field(&status, "\nSigCgt:", 16),
	};
	strbuf_deinit(&status);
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
