// Pausing threads so that nothing is left behind, whenever jitglass may die:
// - PTRACE_SEIZE and PTRACE_INTERRUPT send no signal, and the kernel keeps a stopped process so.
// - Stops are waited for with WNOWAIT. A signal that a thread was about to take then stays with
//   the thread, and is delivered even if we are killed before we hand it back.
// - The tracer is a short-lived thread of ours. One that never stops cannot be detached from, but
//   the kernel lets it go when its tracer ends.
// - A call that the stop made fail is restarted first of all, and only SIGKILL can end us before
//   that. A thread that waits in a call which would show the stop all the same is not paused.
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
	PEEK_ROUNDS_MAX = 8,	  // at a thread that goes in and out of a call which minds a stop
	SPARING_TRIES = 8,	  // to stop all threads but those in such calls
};

struct seizure {
	pid_t tid;
	bool stopped;
	bool by_job_control;	       // it would stand still without us too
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

// Returns 0, ESRCH if the thread has ended, or ETIMEDOUT. The stop is left for its tracer to take.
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
		seizure->by_job_control = !seizure->signal && (info.si_status & 0xff) != SIGTRAP;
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

static int await_unseen_stop(struct seizure *seizure, uint64_t deadline)
{
	int failure = await_stop(seizure, deadline);
	if (!failure && !seizure->by_job_control)
		syscall_restart(seizure->tid, &(struct syscall){0});
	return failure;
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
	if (failure == EBUSY)
		return error_new(ERR_UNSUPPORTED,
				 "thread %d was not paused, as that would disturb the system call "
				 "that it waits in",
				 thread->tid);
	if (failure != EPERM)
		return error_errno(failure, "cannot pause thread %d", thread->tid);
	if (thread->tracer)
		return explain_tracer(process->target.pid, thread->tracer);
	return procfs_explain_denial(process->folder, process->target.pid, "pause");
}

// Neither Ctrl-Z nor Ctrl-C may take effect in the middle of a pause.
static void hold_signals(sigset_t *before)
{
	sigset_t blocked;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS); // of a mapped file that was cut
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_BLOCK, &blocked, before);
}

static struct error *run_as_tracer(void *(*work)(void *arg), void *arg)
{
	sigset_t before;
	hold_signals(&before);
	pthread_t tracer;
	int failure = pthread_create(&tracer, NULL, work, arg);
	if (!failure)
		pthread_join(tracer, NULL);
	if (sigismember(&before, SIGCHLD))
		raise(SIGCHLD); // our caller waits for these, and we may have taken one
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure ? error_errno(failure, "cannot start a thread to pause the target") : NULL;
}

struct capture_run {
	struct process *process;
	struct threads *threads;
	thread_still_fn *still;
	void *arg;
	pid_t caller;
	struct strbuf status; // scratch
	size_t next;
	uint64_t wasted_ns;
};

static int read_stopped_thread(struct capture_run *run, struct thread *thread)
{
	struct thread_registers saved;
	if (!arch_host()->kernel->read_registers(thread->tid, &saved))
		return errno;
	target_flush(&run->process->target);
	thread_take_registers(&run->process->target, thread, &saved);
	if (thread->vectors)
		arch_host()->kernel->read_vectors(thread->tid, thread->vectors);
	run->still(run->arg, thread);
	return 0;
}

static int interrupt_and_read(struct capture_run *run, struct thread *thread)
{
	if (run->wasted_ns > TOTAL_WAIT_MS * NS_PER_MS)
		return ETIMEDOUT;
	// The tracer of a program that jitglass started restarts the call and resumes the thread.
	bool ours = thread->tracer == gettid();
	int failure = ours ? 0 : seize(run->process, thread->tid);
	if (failure)
		return failure;
	uint64_t wait_ms = thread->state == THREAD_UNINTERRUPTIBLE ? BLOCKED_WAIT_MS : STOP_WAIT_MS;
	uint64_t start = clock_now_ns();
	struct seizure seizure = {.tid = thread->tid, .last_seen_running_ns = start};
	ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
	failure = (ours ? await_stop : await_unseen_stop)(&seizure, start + wait_ms * NS_PER_MS);
	if (failure) {
		run->wasted_ns += clock_now_ns() - start;
		return failure;
	}
	failure = read_stopped_thread(run, thread);
	uint64_t pause_ns = clock_now_ns() - seizure.last_seen_running_ns;
	if (!ours)
		release(&seizure);
	thread->pause_ns = MAX(thread->pause_ns, pause_ns);
	thread->capture.still = NULL;
	return failure;
}

static bool minds_stop(const struct process *process, pid_t tid, struct syscall call)
{
	syscall_translate(process->target.arch, tid, &call);
	return syscall_minds_stop(process->target.pid, tid, &call);
}

// Some kernels show a thread back at the instruction of a call that they will restart.
static bool is_still_in(const struct thread *thread, const struct syscall *call)
{
	const uint64_t *found = thread->capture.registers.value;
	return found[REGISTER_SP] == call->sp &&
	       call->pc - found[REGISTER_PC] <= arch_host()->kernel->restart_distance;
}

// Returns 0 or an errno: EBUSY if the thread would notice a pause.
static int pause_and_read(struct capture_run *run, struct thread *thread)
{
	// It may have begun to wait since it was last looked at.
	for (int round = 0; round < PEEK_ROUNDS_MAX; round++) {
		struct syscall call;
		bool waits = thread->state != THREAD_STOPPED &&
			     process_read_syscall(run->process, thread->tid, &call);
		if (!waits)
			return interrupt_and_read(run, thread);
		process_describe_thread(run->process, thread, &run->status);
		if (!minds_stop(run->process, thread->tid, call)) {
			int failure = interrupt_and_read(run, thread);
			if (!failure && is_still_in(thread, &call))
				process_note_wait(run->process, thread, &call);
			return failure;
		}
		if (thread->captured)
			break;
		process_peek_thread(run->process, thread, &run->status, run->still, run->arg);
		if (thread->captured) {
			thread->may_pause = false;
			return 0;
		}
	}
	return EBUSY;
}

static int capture_by_pause(struct capture_run *run, struct thread *thread)
{
	int failure = pause_and_read(run, thread);
	if (failure)
		thread->failure = explain_failure(run->process, thread, failure);
	return failure;
}

static bool is_to_be_seized(const struct capture_run *run, const struct thread *thread)
{
	return thread->wanted && thread->may_pause && thread->tracer != run->caller;
}

// Ends early after a thread that it could not detach from, and to let a signal of ours take effect.
static void *capture_seized_threads(void *arg)
{
	struct capture_run *run = arg;
	uint64_t end = clock_now_ns() + BLOCKED_WAIT_MS * NS_PER_MS;
	while (run->next < run->threads->len && clock_now_ns() < end) {
		struct thread *thread = &run->threads->items[run->next++];
		int failure = is_to_be_seized(run, thread) ? capture_by_pause(run, thread) : 0;
		if (failure == ETIMEDOUT || failure == ESRCH)
			break;
	}
	return NULL;
}

// A program that jitglass started is traced by the calling thread, which may have it stopped.
static void capture_without_seizing(struct capture_run *run, struct thread *thread)
{
	if (!thread->may_pause || thread->state == THREAD_STATE_UNKNOWN)
		process_describe_thread(run->process, thread, &run->status);
	bool ours = thread->tracer == run->caller;
	if (ours && read_stopped_thread(run, thread) == 0)
		return;
	if (!thread->may_pause)
		process_peek_thread(run->process, thread, &run->status, run->still, run->arg);
	else if (ours)
		capture_by_pause(run, thread);
}

void process_capture(struct target *target, struct threads *threads, thread_still_fn *still,
		     void *arg)
{
	struct capture_run run = {.process = (struct process *)target,
				  .threads = threads,
				  .still = still,
				  .arg = arg,
				  .caller = gettid()};
	bool any_pause = false;
	vec_each (thread, threads) {
		if (thread->wanted)
			capture_without_seizing(&run, thread);
		any_pause |= is_to_be_seized(&run, thread);
	}
	while (any_pause && run.next < threads->len) {
		struct error *err = run_as_tracer(capture_seized_threads, &run);
		any_pause = !err;
		diagnostics_partial_error(target->diagnostics, err);
	}
	strbuf_deinit(&run.status);
	target_flush(target);
}

struct world_stop {
	struct process *process;
	void (*read)(void *arg);
	void *arg;
	VEC(struct seizure) seizures;
	struct map seen;
	VEC(struct thread) spared; // in calls that mind a stop, and so left to wait
	bool spoilt;		   // one of those ran during the read
	struct error *failure;
};

static struct error *explain_for(const struct world_stop *stop, pid_t tid, int failure)
{
	struct thread thread = {.tid = tid};
	return failure ? explain_failure(stop->process, &thread, failure) : NULL;
}

static struct thread describe(const struct process *process, pid_t tid)
{
	struct thread thread = {.tid = tid};
	struct strbuf status = {0};
	process_describe_thread(process, &thread, &status);
	strbuf_deinit(&status);
	return thread;
}

static bool spare(struct world_stop *stop, pid_t tid)
{
	struct syscall call;
	struct thread thread = describe(stop->process, tid);
	if (!process_read_syscall(stop->process, tid, &call) ||
	    !minds_stop(stop->process, tid, call))
		return false;
	vec_push(&stop->spared, thread);
	return true;
}

static bool has_any_spared_run(const struct world_stop *stop)
{
	vec_each (thread, &stop->spared)
		if (!process_read_syscall(stop->process, thread->tid, &(struct syscall){0}) ||
		    describe(stop->process, thread->tid).sleeps != thread->sleeps)
			return true;
	return false;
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
		if (!added || spare(stop, tids->items[i]))
			continue;
		int failure = seize(stop->process, tids->items[i]);
		err = explain_for(stop, tids->items[i], failure);
		if (!failure && ptrace(PTRACE_INTERRUPT, tids->items[i], NULL, NULL) == 0)
			vec_push(&stop->seizures, (struct seizure){.tid = tids->items[i]});
	}
	// Even after a failure, since their calls must be restarted.
	for (size_t i = first; i < stop->seizures.len; i++) {
		struct seizure *seizure = &stop->seizures.items[i];
		int failure = await_unseen_stop(seizure, deadline);
		err = err ? err : explain_for(stop, seizure->tid, failure);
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
		stop->spoilt = has_any_spared_run(stop);
	} else if (!stop->failure) {
		stop->failure =
			error_new(ERR_TIMEOUT, "%s starts threads faster than they can be paused",
				  stop->process->target.title);
	}
	vec_each (seizure, &stop->seizures)
		release(seizure);
	return NULL;
}

static bool is_ours(const struct process *process)
{
	struct tid_list tids = {0};
	procfs_list_threads(process->folder, &tids);
	bool ours = false;
	for (size_t i = 0; i < tids.len && !ours; i++)
		ours = describe(process, tids.items[i]).tracer == gettid();
	vec_deinit(&tids);
	return ours;
}

struct error *process_while_paused(struct target *target, void (*read)(void *arg), void *arg)
{
	struct process *process = (struct process *)target;
	if (is_ours(process)) {
		target_flush(target);
		read(arg);
		return NULL;
	}
	for (int tries = 0; tries < SPARING_TRIES; tries++) {
		struct world_stop stop = {.process = process, .read = read, .arg = arg};
		struct error *err = run_as_tracer(read_with_world_stopped, &stop);
		vec_deinit(&stop.seizures);
		vec_deinit(&stop.spared);
		map_deinit(&stop.seen);
		if (err || !stop.spoilt)
			return err ? err : stop.failure;
	}
	return error_new(ERR_TIMEOUT, "threads of %s that a pause would disturb kept running",
			 target->title);
}
