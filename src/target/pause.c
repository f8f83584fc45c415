// Pausing threads so that nothing is left behind, whenever jitglass may die:
// - PTRACE_SEIZE and PTRACE_INTERRUPT send no signal, and the kernel keeps a stopped process so.
// - Stops are waited for with WNOWAIT. A signal that a thread was about to take then stays with
//   the thread, and is delivered even if we are killed before we hand it back.
// - The tracer is a short-lived thread of ours. One that never stops cannot be detached from, but
//   the kernel lets it go when its tracer ends.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "target/process.h"

enum {
	STOP_WAIT_MS = 2000,	  // a runnable thread may wait this long for a CPU
	BLOCKED_WAIT_MS = 100,	  // an uninterruptible one stops soon or not at all
	TOTAL_WAIT_MS = 5000,	  // on threads that never stopped; the rest are then left alone
	LISTING_ROUNDS_MAX = 100, // to catch up with threads that start others
};

struct seizure {
	pid_t tid;
	bool stopped;
	int signal;		       // that the thread was about to take, or 0
	uint64_t last_seen_running_ns; // it stopped at some time after this
};

static void wait_for_child_event(void)
{
	sigset_t child;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	// The signal only cuts the wait short: another thread of ours may have taken it.
	sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = NS_PER_MS});
}

// Returns 0, ESRCH if the thread has ended, or ETIMEDOUT.
static int await_stop(struct seizure *seizure, uint64_t deadline)
{
	for (;; wait_for_child_event()) {
		uint64_t now = clock_now_ns();
		siginfo_t info = {0};
		if (waitid(P_PID, (id_t)seizure->tid, &info,
			   WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) < 0)
			return ESRCH;
		if (info.si_pid == 0) {
			seizure->last_seen_running_ns = now;
			if (now > deadline)
				return ETIMEDOUT;
			continue;
		}
		if (info.si_code != CLD_TRAPPED)
			return ESRCH;
		seizure->stopped = true;
		seizure->signal = info.si_status >> 8 == 0 ? info.si_status : 0;
		return 0;
	}
}

// Returns 0 or an errno. The id could have passed to another process since it was listed.
static int seize(const struct process *process, pid_t tid)
{
	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) < 0)
		return errno;
	char path[32];
	snprintf(path, sizeof(path), "task/%d", tid);
	return faccessat(process->folder, path, F_OK, 0) < 0 ? ESRCH : 0;
}

static void release(const struct seizure *seizure)
{
	if (seizure->stopped)
		ptrace(PTRACE_DETACH, seizure->tid, NULL, (void *)(intptr_t)seizure->signal);
}

static struct error *explain_tracer(pid_t pid, long tracer_tid)
{
	struct strbuf status = {0};
	procfs_read(AT_FDCWD, &status, "/proc/%ld/status", tracer_tid);
	long tracer = procfs_number(strbuf_text(&status), "Tgid");
	const char *name = procfs_field(strbuf_text(&status), "Name");
	struct error *err =
		error_new(ERR_DENIED, "cannot pause process %d: process %ld (%.*s) is tracing it",
			  pid, tracer ? tracer : tracer_tid, (int)strcspn(name, "\n"), name);
	strbuf_deinit(&status);
	return error_hint(err, "Detach that first, or have it write a core.");
}

// NULL if the thread has merely ended.
static struct error *explain_failure(const struct process *process, struct thread *thread,
				     int failure)
{
	struct strbuf status = {0};
	process_describe_thread(process, thread, &status);
	long tracer = procfs_number(strbuf_text(&status), "TracerPid");
	strbuf_deinit(&status);
	if (failure == ESRCH || thread->state == THREAD_EXITED) {
		thread->state = THREAD_EXITED;
		return NULL;
	}
	if (failure == ETIMEDOUT)
		return error_new(ERR_TIMEOUT, "thread %d could not be paused in time: it is %s",
				 thread->tid,
				 thread->state == THREAD_UNINTERRUPTIBLE
					 ? "in an uninterruptible wait in the kernel"
					 : "frozen, or gets no CPU time");
	if (failure != EPERM)
		return error_errno(failure, "cannot pause thread %d", thread->tid);
	if (tracer)
		return explain_tracer(process->target.pid, tracer);
	return procfs_explain_denial(process->folder, process->target.pid, "pause");
}

// Ctrl-Z must not suspend us while a thread is paused, so the job-control signals wait.
static struct error *run_as_tracer(void *(*work)(void *arg), void *arg)
{
	static const int held[] = {SIGCHLD, SIGTSTP, SIGTTIN, SIGTTOU};
	sigset_t blocked, before;
	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_LEN(held); i++)
		sigaddset(&blocked, held[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	pthread_t tracer;
	int failure = pthread_create(&tracer, NULL, work, arg);
	if (!failure)
		pthread_join(tracer, NULL);
	if (sigismember(&before, SIGCHLD))
		raise(SIGCHLD); // our caller waits for these, and we may have taken one
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure ? error_errno(failure, "cannot start a thread to pause the target") : NULL;
}

// A program that jitglass started is traced by the calling thread, which has it stopped.
static bool is_ours(const struct process *process)
{
	struct strbuf status = {0};
	procfs_read(process->folder, &status, "task/%d/status", process->live_tid);
	bool ours = procfs_number(strbuf_text(&status), "TracerPid") == gettid();
	strbuf_deinit(&status);
	return ours;
}

struct capture_run {
	struct process *process;
	struct threads *threads;
	thread_still_fn *still;
	void *arg;
	size_t next;
	uint64_t wasted_ns;
};

static int read_stopped_thread(struct capture_run *run, struct thread *thread)
{
	struct user_regs_struct user;
	if (ptrace(PTRACE_GETREGS, thread->tid, NULL, &user) < 0)
		return errno;
	target_flush(&run->process->target);
	thread_take_registers(&run->process->target, thread, &user);
	run->still(run->arg, thread);
	return 0;
}

static int pause_and_read(struct capture_run *run, struct thread *thread)
{
	if (run->wasted_ns > TOTAL_WAIT_MS * NS_PER_MS)
		return ETIMEDOUT;
	int failure = seize(run->process, thread->tid);
	if (failure)
		return failure;
	uint64_t wait_ms = thread->state == THREAD_UNINTERRUPTIBLE ? BLOCKED_WAIT_MS : STOP_WAIT_MS;
	uint64_t start = clock_now_ns();
	struct seizure seizure = {.tid = thread->tid, .last_seen_running_ns = start};
	ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
	failure = await_stop(&seizure, start + wait_ms * NS_PER_MS);
	if (failure) {
		run->wasted_ns += clock_now_ns() - start;
		return failure;
	}
	failure = read_stopped_thread(run, thread);
	uint64_t pause_ns = clock_now_ns() - seizure.last_seen_running_ns;
	release(&seizure);
	thread->pause_ns = MAX(thread->pause_ns, pause_ns);
	thread->capture.still = NULL;
	return failure;
}

// Ends early after a thread that it could not detach from.
static void *capture_paused_threads(void *arg)
{
	struct capture_run *run = arg;
	while (run->next < run->threads->len) {
		struct thread *thread = &run->threads->items[run->next++];
		int failure = thread->wanted && thread->may_pause ? pause_and_read(run, thread) : 0;
		if (failure)
			thread->failure = explain_failure(run->process, thread, failure);
		if (failure == ETIMEDOUT || failure == ESRCH)
			break;
	}
	return NULL;
}

void process_capture(struct target *target, struct threads *threads, thread_still_fn *still,
		     void *arg)
{
	struct capture_run run = {(struct process *)target, threads, still, arg, 0, 0};
	bool ours = is_ours(run.process), any_pause = false;
	struct strbuf status = {0};
	vec_each (thread, threads) {
		if (!thread->wanted)
			continue;
		if (thread->state == THREAD_STATE_UNKNOWN && (ours || thread->may_pause))
			process_describe_thread(run.process, thread, &status);
		if (ours ? read_stopped_thread(&run, thread) != 0 : !thread->may_pause)
			process_peek_thread(run.process, thread, still, arg);
		any_pause |= thread->may_pause && !ours;
	}
	strbuf_deinit(&status);
	while (any_pause && run.next < threads->len) {
		struct error *err = run_as_tracer(capture_paused_threads, &run);
		any_pause = !err;
		notices_partial_error(target->notices, err);
	}
	target_flush(target);
}

struct world_stop {
	struct process *process;
	void (*read)(void *arg);
	void *arg;
	VEC(struct seizure) seizures;
	struct map seen;
	struct error *failure;
};

static struct error *explain_for(const struct world_stop *stop, pid_t tid, int failure)
{
	struct thread thread = {.tid = tid};
	return failure ? explain_failure(stop->process, &thread, failure) : NULL;
}

// Stops the threads that are new since the last round.
static struct error *stop_new_threads(struct world_stop *stop, const struct tid_list *tids,
				      uint64_t deadline)
{
	size_t first = stop->seizures.len;
	struct error *err = NULL;
	for (size_t i = 0; !err && i < tids->len; i++) {
		bool added;
		map_insert(&stop->seen, (uint64_t)tids->items[i], &added);
		if (!added)
			continue;
		int failure = seize(stop->process, tids->items[i]);
		err = explain_for(stop, tids->items[i], failure);
		if (!failure && ptrace(PTRACE_INTERRUPT, tids->items[i], NULL, NULL) == 0)
			vec_push(&stop->seizures, (struct seizure){.tid = tids->items[i]});
	}
	for (size_t i = first; !err && i < stop->seizures.len; i++) {
		struct seizure *seizure = &stop->seizures.items[i];
		err = explain_for(stop, seizure->tid, await_stop(seizure, deadline));
	}
	return err;
}

static void *read_with_world_stopped(void *arg)
{
	struct world_stop *stop = arg;
	uint64_t deadline = clock_now_ns() + STOP_WAIT_MS * NS_PER_MS;
	struct tid_list tids = {0};
	bool settled = false;
	for (int round = 0; !settled && !stop->failure && round < LISTING_ROUNDS_MAX; round++) {
		size_t known = stop->seen.len;
		procfs_list_threads(stop->process->folder, &tids);
		stop->failure = stop_new_threads(stop, &tids, deadline);
		settled = stop->seen.len == known;
	}
	vec_deinit(&tids);
	if (settled) {
		target_flush(&stop->process->target);
		stop->read(stop->arg);
	} else if (!stop->failure) {
		stop->failure =
			error_new(ERR_TIMEOUT, "%s starts threads faster than they can be paused",
				  stop->process->target.title);
	}
	vec_each (seizure, &stop->seizures)
		release(seizure);
	return NULL;
}

struct error *process_while_paused(struct target *target, void (*read)(void *arg), void *arg)
{
	struct world_stop stop = {.process = (struct process *)target, .read = read, .arg = arg};
	if (is_ours(stop.process)) {
		target_flush(target);
		read(arg);
		return NULL;
	}
	struct error *err = run_as_tracer(read_with_world_stopped, &stop);
	vec_deinit(&stop.seizures);
	map_deinit(&stop.seen);
	return err ? err : stop.failure;
}
