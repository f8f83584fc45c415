#include "launch/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/kernel.h"
#include "base/clock.h"
#include "target/procfs.h"
#include "target/signal_frame.h"

// For a thread that the kernel will not stop or end: one in vfork(), or waiting for a disk.
#define PATIENCE_NS (3 * NS_PER_SECOND)

enum {
	OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
		  PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD,
	SYSCALL_TRAP = SIGTRAP | 0x80,
	COSTLY_STOPS = 50, // which take about a millisecond
};

static int event_of(int status)
{
	return status >> 16;
}

static bool is_stopped(const struct traced_thread *thread)
{
	return thread->state == TRACEE_REPORTED || thread->state == TRACEE_WAITING;
}

pid_t traced_process_stopped_thread(const struct traced_process *process)
{
	vec_each (thread, &process->threads)
		if (is_stopped(thread))
			return thread->tid;
	return 0;
}

static struct traced_process *find_process(const struct tracer *tracer, pid_t pid)
{
	vec_each (process, &tracer->processes)
		if ((*process)->pid == pid && !(*process)->gone)
			return *process;
	return NULL;
}

static struct traced_thread *find_thread(const struct tracer *tracer, pid_t tid,
					 struct traced_process **owner)
{
	vec_each (process, &tracer->processes)
		vec_each (thread, &(*process)->threads)
			if (thread->tid == tid) {
				*owner = *process;
				return thread;
			}
	return NULL;
}

static struct traced_process *add_process(struct tracer *tracer, pid_t pid,
					  const struct traced_process *parent)
{
	struct traced_process *process = xcalloc(1, sizeof(*process));
	process->pid = pid;
	if (parent) {
		process->held = parent->held;
		process->husk = parent->threads.len > 1;
		vec_each (breakpoint, &parent->breakpoints)
			vec_push(&process->breakpoints, *breakpoint);
	}
	vec_push(&tracer->processes, process);
	return process;
}

static void destroy_process(struct traced_process *process)
{
	if (!process)
		return;
	vec_deinit(&process->threads);
	vec_deinit(&process->breakpoints);
	free(process);
}

// A new task and its creator report in either order, so both lead here.
static void adopt(struct tracer *tracer, pid_t tid)
{
	struct traced_process *process;
	struct task_status status;
	siginfo_t unused;
	if (find_thread(tracer, tid, &process) || !task_status_read(tid, &status) ||
	    waitid(P_PID, (id_t)tid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
		return;
	process = find_process(tracer, status.process);
	if (!process)
		process = add_process(tracer, status.process, find_process(tracer, status.parent));
	vec_push(&process->threads, (struct traced_thread){.tid = tid});
}

// The threads that are started meanwhile come by themselves, once their creator is traced.
static void retake(struct tracer *tracer, struct traced_process *process)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", process->pid);
	int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct tid_list tids = {0};
	while (process->loose) {
		process->loose = false;
		procfs_list_threads(folder, &tids);
		vec_each (tid, &tids) {
			if (ptrace(PTRACE_SEIZE, *tid, NULL, (long)OPTIONS) != 0)
				continue;
			adopt(tracer, *tid);
			process->loose = true;
		}
	}
	vec_deinit(&tids);
	if (folder >= 0)
		close(folder);
}

static void remove_thread(struct traced_process *process, struct traced_thread *thread)
{
	*thread = *vec_last(&process->threads);
	process->threads.len--;
}

static void note_end(struct tracer *tracer, pid_t tid, int status)
{
	struct traced_process *process = find_process(tracer, tid);
	struct traced_thread *thread = find_thread(tracer, tid, &process);
	if (thread)
		remove_thread(process, thread);
	// The first thread is the last to be reported; if it is loose, only to its parent.
	if (!process ||
	    (tid != process->pid && (process->threads.len || process->pid == tracer->root)))
		return;
	process->threads.len = 0;
	process->gone = true;
	process->exit_status = status;
	if (tid == tracer->root)
		tracer->root = 0;
}

static bool has_other_thread(const struct traced_process *process, pid_t tid)
{
	vec_each (other, &process->threads)
		if (other->tid != tid && other->state != TRACEE_LEAVING &&
		    event_of(other->status) != PTRACE_EVENT_EXIT)
			return true;
	return false;
}

static bool exits_alone(pid_t tid)
{
	struct syscall call;
	syscall_read(tid, &call);
	return call.number == SYS_exit;
}

static void note_stop(struct traced_process *process, struct traced_thread *thread, int status)
{
	pid_t tid = thread->tid;
	int event = event_of(status);
	*thread = (struct traced_thread){.tid = tid,
					 .state = TRACEE_REPORTED,
					 .status = status,
					 .restart = thread->restart,
					 .routine_stops = thread->routine_stops};
	if (event == PTRACE_EVENT_EXEC) {
		thread->restart = (struct restart){0};
		process->threads.items[0] = *thread;
		process->threads.len = 1;
		process->breakpoints.len = 0;
		process->husk = process->loose = process->handles_traps = false;
	} else if (event == PTRACE_EVENT_CLONE) {
		thread->routine_stops++;
	} else if (WSTOPSIG(status) == SYSCALL_TRAP) {
		restart_at_syscall(&thread->restart, process->pid, tid);
	} else if (event == PTRACE_EVENT_STOP) {
		restart_at_stop(&thread->restart, process->pid, tid);
		// Interrupted between a breakpoint and its signal, which must not outlast a detach.
		if (breakpoints_behind(&process->breakpoints, tid) &&
		    task_has_pending(tid, SIGTRAP) && ptrace(PTRACE_CONT, tid, NULL, 0) == 0)
			thread->state = TRACEE_RUNNING;
	} else if (event == 0 && WSTOPSIG(status) != SIGTRAP) {
		thread->signal = WSTOPSIG(status);
		thread->routine_stops++;
		restart_at_stop(&thread->restart, process->pid, tid);
	} else if (event == 0) {
		thread->breakpoint = breakpoints_behind(&process->breakpoints, tid);
		if (thread->breakpoint)
			breakpoint_rewind(tid, thread->breakpoint);
		if (!thread->breakpoint && process->handles_traps) {
			thread->signal = SIGTRAP;
			thread->routine_stops++;
		}
	}
}

static void note_status(struct tracer *tracer, pid_t tid, int status)
{
	if (!WIFSTOPPED(status)) {
		note_end(tracer, tid, status);
		return;
	}
	adopt(tracer, tid);
	struct traced_process *process;
	struct traced_thread *thread = find_thread(tracer, tid, &process);
	if (!thread)
		return;
	note_stop(process, thread, status);
	int event = event_of(status);
	unsigned long created;
	if ((event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK ||
	     event == PTRACE_EVENT_VFORK) &&
	    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &created) == 0)
		adopt(tracer, (pid_t)created);
	// Some thread has to show the end of the process.
	if (event == PTRACE_EVENT_EXIT && process->loose && !has_other_thread(process, tid) &&
	    exits_alone(tid))
		retake(tracer, process);
}

// Stops the restarted calls whose time is up, and gives the time of the next.
static uint64_t interrupt_overdue_calls(const struct tracer *tracer)
{
	uint64_t now = clock_now_ns(), next = UINT64_MAX;
	vec_each (process, &tracer->processes)
		vec_each (thread, &(*process)->threads) {
			uint64_t deadline = thread->restart.deadline_ns;
			if (deadline > now)
				next = MIN(next, deadline);
			else if (deadline && thread->state == TRACEE_RUNNING)
				ptrace(PTRACE_INTERRUPT, thread->tid, NULL, 0);
		}
	return next;
}

static void brief_guardian(struct tracer *tracer)
{
	guardian_begin(&tracer->guardian);
	vec_each (process, &tracer->processes)
		if (!(*process)->gone)
			guardian_add(&tracer->guardian, (*process)->pid, &(*process)->breakpoints);
	guardian_commit(&tracer->guardian);
}

// Takes one status from the kernel, or waits a while for one. False once the limit is reached.
static bool collect(struct tracer *tracer, struct wait_limit limit)
{
	int status;
	pid_t tid = waitpid(-1, &status, __WALL | WNOHANG);
	if (tid > 0)
		note_status(tracer, tid, status);
	brief_guardian(tracer);
	uint64_t overdue_ns = interrupt_overdue_calls(tracer);
	struct wait_limit wait = {tid > 0 ? 0 : MIN(limit.deadline_ns, overdue_ns), limit.fd};
	// Asked after every status, so that Ctrl-C is known before the program's own SIGINT is.
	enum wake_reason reason = own_signals_wait(&tracer->signals, tracer->root, wait);
	tracer->interrupted |= reason == WAKE_CTRL_C;
	tracer->terminated |= reason == WAKE_TERM || reason == WAKE_PASSED_TERM;
	return reason != WAKE_FD && clock_now_ns() < limit.deadline_ns;
}

static struct wait_limit patience(void)
{
	return (struct wait_limit){clock_now_ns() + PATIENCE_NS, -1};
}

static bool in_group_stop(int status)
{
	return event_of(status) == PTRACE_EVENT_STOP && signal_stops(WSTOPSIG(status));
}

static void resume(struct tracer *tracer, struct traced_process *process,
		   struct traced_thread *thread)
{
	const struct breakpoint *under =
		breakpoints_find(&process->breakpoints, thread->breakpoint);
	int status;
	if (under && under->armed && !breakpoint_step_over(under, thread->tid, &status)) {
		note_status(tracer, thread->tid, status);
		return;
	}
	if (thread->to_loosen) {
		ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->signal);
		remove_thread(process, thread);
		process->loose = true;
		return;
	}
	ptrace(in_group_stop(thread->status) ? PTRACE_LISTEN
	       : thread->restart.deadline_ns ? PTRACE_SYSCALL
					     : PTRACE_CONT,
	       thread->tid, NULL, (long)thread->signal);
	bool leaving = event_of(thread->status) == PTRACE_EVENT_EXIT;
	thread->state = leaving ? TRACEE_LEAVING : TRACEE_RUNNING;
}

static bool ends_its_process(const struct traced_process *process,
			     const struct traced_thread *thread)
{
	if (!exits_alone(thread->tid))
		return true;
	vec_each (other, &process->threads)
		if (other != thread && other->state != TRACEE_LEAVING)
			return false;
	return true;
}

static bool is_costly(const struct traced_process *process, const struct traced_thread *thread,
		      struct trace_event *ret)
{
	ret->kind = TRACE_COSTLY;
	return thread->routine_stops % COSTLY_STOPS == 0 && has_other_thread(process, thread->tid);
}

static bool is_overflow(struct trace_event *ret)
{
	struct fault fault = {ret->signal.si_signo, ret->signal.si_code > 0,
			      (uintptr_t)ret->signal.si_addr};
	struct thread_registers saved;
	ret->kind = TRACE_OVERFLOW;
	return fault.address >= TARGET_PAGE_SIZE &&
	       arch_host()->kernel->read_registers(ret->tid, &saved) &&
	       fault_is_overflow(&fault, saved.registers.value[REGISTER_SP]);
}

// False if the stop needs no decision.
static bool describe_stop(struct traced_process *process, struct traced_thread *thread,
			  struct trace_event *ret)
{
	*ret = (struct trace_event){.process = process, .tid = thread->tid};
	int event = event_of(thread->status);
	if (event == PTRACE_EVENT_EXEC) {
		ret->kind = TRACE_EXEC;
		return true;
	}
	if (event == PTRACE_EVENT_EXIT) {
		unsigned long status = 0;
		ptrace(PTRACE_GETEVENTMSG, thread->tid, NULL, &status);
		ret->kind = TRACE_EXITING;
		ret->signal.si_signo = WIFSIGNALED((int)status) ? WTERMSIG((int)status) : 0;
		return ends_its_process(process, thread);
	}
	if (event == PTRACE_EVENT_CLONE)
		return is_costly(process, thread, ret);
	if (event != 0 || WSTOPSIG(thread->status) == SYSCALL_TRAP)
		return false;
	if (thread->breakpoint) {
		const struct breakpoint *hit =
			breakpoints_find(&process->breakpoints, thread->breakpoint);
		ret->kind = TRACE_BREAKPOINT;
		ret->breakpoint = hit ? *hit : (struct breakpoint){0};
		return ret->breakpoint.armed;
	}
	ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &ret->signal);
	ret->kind = thread->signal ? TRACE_FATAL_SIGNAL : TRACE_TRAP;
	return !thread->signal || signal_is_fatal(thread->tid, thread->signal) ||
	       is_overflow(ret) || is_costly(process, thread, ret);
}

static bool take_departure(struct tracer *tracer, struct trace_event *ret)
{
	vec_each (slot, &tracer->processes) {
		if (!(*slot)->gone)
			continue;
		tracer->departed = *slot;
		memmove(slot, slot + 1,
			(size_t)(vec_last(&tracer->processes) - slot) *
				sizeof(struct traced_process *));
		tracer->processes.len--;
		*ret = (struct trace_event){.kind = TRACE_GONE, .process = tracer->departed};
		return true;
	}
	return false;
}

static struct traced_thread *find_stopped(const struct tracer *tracer,
					  struct traced_process **owner)
{
	vec_each (process, &tracer->processes)
		vec_each (thread, &(*process)->threads)
			if (!(*process)->held && is_stopped(thread)) {
				*owner = *process;
				return thread;
			}
	return NULL;
}

struct trace_event tracer_next(struct tracer *tracer, struct wait_limit limit)
{
	destroy_process(tracer->departed);
	tracer->departed = NULL;
	brief_guardian(tracer);
	for (bool within_limit = true;;) {
		if (tracer->interrupted) {
			tracer->interrupted = false;
			return (struct trace_event){.kind = TRACE_CTRL_C};
		}
		if (tracer->terminated) {
			tracer->terminated = false;
			return (struct trace_event){.kind = TRACE_TERM};
		}
		struct trace_event event;
		if (take_departure(tracer, &event))
			return event;
		struct traced_process *process;
		struct traced_thread *thread = find_stopped(tracer, &process);
		if (thread && thread->state == TRACEE_WAITING) {
			resume(tracer, process, thread);
		} else if (thread) {
			thread->state = TRACEE_WAITING;
			if (describe_stop(process, thread, &event))
				return event;
		} else if (within_limit) {
			within_limit = collect(tracer, limit);
		} else {
			return (struct trace_event){.kind = TRACE_LIMIT};
		}
	}
}

void tracer_serve(struct tracer *tracer)
{
	int status;
	for (pid_t tid; (tid = waitpid(-1, &status, __WALL | WNOHANG)) > 0;)
		note_status(tracer, tid, status);
	vec_each (process, &tracer->processes)
		vec_each (thread, &(*process)->threads)
			if (!(*process)->held && thread->state == TRACEE_REPORTED &&
			    !thread->breakpoint &&
			    !describe_stop(*process, thread, &(struct trace_event){0}))
				resume(tracer, *process, thread);
}

void tracer_loosen(const struct trace_event *event)
{
	breakpoints_disarm(&event->process->breakpoints, event->tid);
	vec_each (thread, &event->process->threads)
		thread->to_loosen |= thread->tid == event->tid;
}

void tracer_deliver_traps(const struct trace_event *event)
{
	event->process->handles_traps = true;
	vec_each (thread, &event->process->threads)
		if (thread->tid == event->tid)
			thread->signal = SIGTRAP;
}

static void interrupt(struct traced_process *process)
{
	process->held = true;
	vec_each (thread, &process->threads)
		if (thread->state == TRACEE_RUNNING)
			ptrace(PTRACE_INTERRUPT, thread->tid, NULL, 0);
}

static bool has_running_thread(const struct traced_process *process)
{
	vec_each (thread, &process->threads)
		if (thread->state == TRACEE_RUNNING)
			return true;
	return false;
}

void tracer_hold(struct tracer *tracer, struct traced_process *process)
{
	// A thread that is born meanwhile starts in a stop.
	if (process->loose && !process->gone)
		retake(tracer, process);
	interrupt(process);
	struct wait_limit limit = patience();
	while (has_running_thread(process) && collect(tracer, limit))
		continue;
}

void tracer_hold_all(struct tracer *tracer)
{
	for (size_t i = 0; i < tracer->processes.len; i++)
		tracer_hold(tracer, tracer->processes.items[i]);
}

bool traced_process_awaits(const struct traced_process *process, int signal)
{
	vec_each (thread, &process->threads)
		if (is_stopped(thread) && thread->signal == signal)
			return true;
	struct task_status status;
	return task_status_read(process->pid, &status) &&
	       signal_mask_has(status.shared_pending, signal);
}

void tracer_detach_all(struct tracer *tracer, pid_t kept)
{
	// Youngest first: a parent in vfork() stops only after its child has moved on.
	for (size_t i = tracer->processes.len; i-- > 0;) {
		struct traced_process *process = tracer->processes.items[i];
		tracer_hold(tracer, process);
		breakpoints_disarm(&process->breakpoints, traced_process_stopped_thread(process));
		// The first thread that is let go may end the process. The others cannot be
		// detached from then on, so they must not stop again on their way out.
		vec_each (thread, &process->threads)
			ptrace(PTRACE_SETOPTIONS, thread->tid, NULL, 0);
		vec_each (thread, &process->threads)
			if (thread->tid != kept)
				ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->signal);
		process->threads.len = 0;
	}
}

void tracer_detach_thread(pid_t tid)
{
	ptrace(PTRACE_DETACH, tid, NULL, 0);
}

static struct error *seize(pid_t pid)
{
	if (ptrace(PTRACE_SEIZE, pid, NULL, (long)OPTIONS) == 0)
		return NULL;
	struct error *err = error_errno(errno, "cannot trace the program");
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return error_hint(err, "A sandbox, kernel.yama.ptrace_scope above 1 or another tracer "
			       "forbids ptrace; start the program yourself and give its pid.");
}

struct error *tracer_start(struct tracer *tracer, char *const *words, char *const *environment)
{
	*tracer = (struct tracer){.first.channel = -1};
	own_signals_open(&tracer->signals);
	// Orphans come to us, since a container's first process may never reap them.
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	struct spawn_options options = {
		.words = words,
		.environment = environment,
		.input = STDIN_FILENO,
		.output = STDERR_FILENO,
		.error = STDERR_FILENO,
		.blocked = &tracer->signals.mask_before,
	};
	TRY(guardian_start(&tracer->guardian));
	options.heir = tracer->guardian.survivor.pid;
	TRY(spawn_start(&options, &tracer->first));
	TRY(seize(tracer->first.pid));
	tracer->root = tracer->first.pid;
	adopt(tracer, tracer->root);
	brief_guardian(tracer);
	spawn_release(&tracer->first);
	return NULL;
}

void tracer_deinit(struct tracer *tracer)
{
	vec_each (process, &tracer->processes)
		destroy_process(*process);
	vec_deinit(&tracer->processes);
	destroy_process(tracer->departed);
	if (tracer->first.channel >= 0)
		close(tracer->first.channel);
	guardian_dismiss(&tracer->guardian);
	own_signals_close(&tracer->signals);
}
