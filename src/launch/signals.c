#include "launch/signals.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "target/procfs.h"

bool task_status_read(pid_t tid, struct task_status *ret)
{
	struct strbuf file = {0};
	procfs_read(AT_FDCWD, &file, "/proc/%d/status", tid);
	const char *status = strbuf_text(&file);
	*ret = (struct task_status){
		.process = (pid_t)procfs_number(status, "Tgid"),
		.parent = (pid_t)procfs_number(status, "PPid"),
		.pending = procfs_mask(status, "SigPnd"),
		.shared_pending = procfs_mask(status, "ShdPnd"),
		.ignored = procfs_mask(status, "SigIgn"),
		.caught = procfs_mask(status, "SigCgt"),
	};
	strbuf_deinit(&file);
	return ret->process != 0;
}

bool signal_mask_has(uint64_t mask, int number)
{
	return mask >> (number - 1) & 1;
}

bool task_has_pending(pid_t tid, int number)
{
	struct task_status status;
	return task_status_read(tid, &status) && signal_mask_has(status.pending, number);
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
	return task_status_read(tid, &status) &&
	       !signal_mask_has(status.ignored | status.caught, number);
}

bool signal_is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGABRT || number == SIGSYS;
}

static const int taken[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

void own_signals_open(struct own_signals *signals)
{
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_LEN(taken); i++)
		sigaddset(&set, taken[i]);
	// If whoever started us ignores SIGCHLD, none would be sent.
	signal(SIGCHLD, SIG_DFL);
	signals->typed = false;
	sigprocmask(SIG_BLOCK, &set, &signals->mask_before);
	signals->fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

void own_signals_close(struct own_signals *signals)
{
	struct signalfd_siginfo unwanted;
	while (read(signals->fd, &unwanted, sizeof(unwanted)) > 0)
		continue;
	close(signals->fd);
	sigprocmask(SIG_SETMASK, &signals->mask_before, NULL);
}

static enum wake_reason take(struct own_signals *signals, pid_t program,
			     const struct signalfd_siginfo *info)
{
	// What the terminal sends has reached the program already.
	bool typed = info->ssi_code == SI_KERNEL;
	if (info->ssi_signo == SIGCHLD)
		return WAKE_OTHER;
	if (info->ssi_signo == SIGINT) {
		signals->typed = typed;
		return WAKE_CTRL_C;
	}
	if (!program)
		return WAKE_TERM;
	if (!typed)
		kill(program, (int)info->ssi_signo);
	return info->ssi_signo == SIGTERM ? WAKE_PASSED_TERM : WAKE_OTHER;
}

enum wake_reason own_signals_wait(struct own_signals *signals, pid_t program,
				  struct wait_limit limit)
{
	uint64_t now = clock_now_ns();
	uint64_t left = limit.deadline_ns > now ? MIN(limit.deadline_ns - now, NS_PER_SECOND) : 0;
	struct timespec span = {(time_t)(left / NS_PER_SECOND), (long)(left % NS_PER_SECOND)};
	struct pollfd fds[] = {{signals->fd, POLLIN, 0}, {limit.fd, POLLIN, 0}};
	ppoll(fds, ARRAY_LEN(fds), &span, NULL);
	// Pauses keep a SIGCHLD coming, so one read takes all that can be pending: each signal once
	// for this thread, and once for the process.
	struct signalfd_siginfo infos[2 * ARRAY_LEN(taken)];
	ssize_t got = fds[0].revents ? read(signals->fd, infos, sizeof(infos)) : 0;
	enum wake_reason reason = fds[1].revents ? WAKE_FD : WAKE_OTHER;
	for (ssize_t i = 0; i < got / (ssize_t)sizeof(*infos); i++) {
		enum wake_reason next = take(signals, program, &infos[i]);
		reason = MAX(reason, next);
	}
	return reason;
}
