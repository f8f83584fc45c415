#include "program/process/thread_facts.h"

#include <fnmatch.h>

#include "base/text.h"
#include "program/categories.h"
#include "program/process/windows.h"

enum { MUTEX_FRAMES_MAX = 4, MUTEX_OWNER = 8 };

static struct seen_frame *see_frames(struct live_program *live, const struct stack_frames *frames)
{
	struct seen_frame *seen = xcalloc(frames->len + 1, sizeof(*seen));
	for (size_t i = 0; i < frames->len; i++) {
		struct stack_frame frame = frames->items[i];
		live_name_frame(live, &frame);
		if (i + 1 < frames->len && frames->items[i + 1].method)
			live_name_runtime_entry(live, &frame);
		seen[i] = (struct seen_frame){
			.name = frame.name ? frame.name : "",
			.kind = frame.kind,
			.method = frame.method ? &frame.method->code : NULL,
			.address = frame.address,
			.sp = frame.sp,
			.size = frame.size,
			.is_own = program_is_own_code(&live->base, label_of_frame(&frame))};
	}
	return seen;
}

static enum wait_kind wait_of_syscall(const char *name)
{
	if (!name)
		return WAIT_NONE;
	if (text_is_among(name, "nanosleep clock_nanosleep NtDelayExecution"))
		return WAIT_SLEEP;
	if (text_is_among(name, "wait4 waitid"))
		return WAIT_PROCESS;
	return text_is_among(name,
			     "read readv pread64 write writev pwrite64 open openat fsync fdatasync "
			     "flock accept accept4 connect recvfrom recvmsg sendto sendmsg poll "
			     "ppoll select pselect6 epoll_wait epoll_pwait io_uring_enter "
			     "NtReadFile NtWriteFile NtCreateFile NtFlushBuffersFile "
			     "NtRemoveIoCompletion NtRemoveIoCompletionEx")
		       ? WAIT_IO
		       : WAIT_NONE;
}

// glibc's mutex starts with the word that is waited on, a count, and then the owner.
static void read_native_mutex(struct target *target, const struct thread_view *view,
			      struct thread_wait *wait)
{
	bool is_locking = false;
	for (size_t i = 0; i < MIN(view->frame_count, MUTEX_FRAMES_MAX); i++)
		is_locking |= fnmatch("*pthread_mutex_*lock*", view->frames[i].name, 0) == 0;
	if (!is_locking || !view->futex.address || !target_module_named(target, "libc.so.6"))
		return;
	pid_t owner = (pid_t)target_u32(target, view->futex.address + MUTEX_OWNER);
	*wait = (struct thread_wait){.kind = WAIT_MUTEX,
				     .object = view->futex.address,
				     .type = wait->kind ? NULL : "pthread_mutex_t",
				     .owner_tid = MAX(owner, 0)};
}

static bool is_overflow(const struct fault *fault, const struct stack_frames *frames)
{
	vec_each (frame, frames)
		if ((frame->origin == ORIGIN_REGISTERS || frame->origin == ORIGIN_SIGNAL) &&
		    fault_is_overflow(fault, frame->sp))
			return true;
	return false;
}

// The runtime's own threads wait for work in the framework's code, but they also call the program.
static bool is_between_jobs(const struct thread_view *view, enum thread_role role)
{
	for (size_t i = 0; i < view->frame_count; i++)
		if (role == ROLE_RUNTIME ? view->frames[i].is_own : view->frames[i].method != NULL)
			return false;
	return role > ROLE_MAIN;
}

// A signal that is sent to get the core of a hang finds its thread in a wait, which may be part of
// that hang. The view then leaves out the signal's handlers.
static void see_past_signal(const struct stack_frames *frames, struct thread_view *view)
{
	size_t first = 0;
	for (size_t i = 1; i < frames->len && !frames->items[i - 1].method; i++)
		first = frames->items[i].origin == ORIGIN_SIGNAL ? i : first;
	struct futex_wait futex = view->futex;
	if (first) {
		bool is_waiting = false;
		for (size_t i = first; i < MIN(frames->len, first + MUTEX_FRAMES_MAX); i++)
			is_waiting |= fnmatch("*pthread_@(cond_*wait|mutex_*lock)*",
					      view->frames[i].name, FNM_EXTMATCH) == 0;
		futex = is_waiting
				? signal_context_futex(view->capture, frames->items[first - 1].sp)
				: (struct futex_wait){0};
	}
	if (!futex.address)
		return;
	view->frames += first;
	view->frame_count -= first;
	view->futex = futex;
	view->is_blocked = true;
	view->has_crashed = false;
}

static void ask_runtimes(struct live_program *live, struct thread_view *view,
			 const struct anchors *anchors, struct thread_facts *out)
{
	*out = (struct thread_facts){0};
	for (size_t i = 0; i < live->runtimes.len; i++) {
		struct runtime *rt = live->runtimes.items[i]->rt;
		view->anchors = &anchors[i];
		if (rt->ops->stack && rt->ops->stack->describe_thread &&
		    rt->ops->stack->describe_thread(rt, view, out))
			break;
	}
}

static void complete_wait(struct target *target, const struct thread *thread,
			  const struct thread_view *view, struct thread_stack *stack)
{
	struct thread_facts *facts = &stack->facts;
	struct thread_wait *wait = &facts->wait;
	if (!wait->kind || wait->kind == WAIT_HANDLES) // a named mutex is one of the C library's
		read_native_mutex(target, view, wait);
	if (is_between_jobs(view, facts->role) && !wait->owner_tid && stack->complete)
		*wait = (struct thread_wait){.kind = WAIT_IDLE};
	if (!wait->kind)
		wait->kind = wait_of_syscall(syscall_name(thread->capture.arch, thread->syscall));
	if (!wait->kind)
		wait->kind = wait_of_syscall(windows_call_of(target, view));
	if (!wait->timeout)
		wait->timeout = view->futex.timeout;
}

// createdump and Task Manager record no exception in a dump, but the thread is still in the
// handlers. It counts as crashed only if they tell why.
static void adopt_crash(struct live_program *live, struct stacks *stacks, struct thread_view *view,
			const struct anchors *anchors, struct thread_stack *stack)
{
	struct fault fault = windows_dispatched_fault(view);
	struct thread_facts facts;
	view->has_crashed = true;
	ask_runtimes(live, view, anchors, &facts);
	view->has_crashed = fault.signal || facts.is_unhandled || facts.fatal_message;
	if (!view->has_crashed)
		return;
	stack->facts = facts;
	stacks->crashed_tid = stack->tid;
	stacks->fault = fault;
}

void live_describe_thread(struct live_program *live, struct stacks *stacks, struct thread *thread,
			  const struct anchors *anchors, struct thread_stack *stack)
{
	struct seen_frame *frames = see_frames(live, &stack->frames);
	struct thread_view view = {
		.capture = &thread->capture,
		.name = thread->name,
		.frames = frames,
		.frame_count = stack->frames.len,
		.is_blocked = thread->syscall != NO_SYSCALL && thread->state != THREAD_RUNNING,
		.has_crashed = thread->tid == stacks->crashed_tid,
		.futex = thread_futex_wait(thread),
		.storage = &stacks->texts,
	};
	struct thread_facts *facts = &stack->facts;
	struct target *target = live->env.target;
	view.is_blocked |= windows_call_of(target, &view) != NULL;
	if (view.has_crashed && !stacks->fault.has_address)
		see_past_signal(&stack->frames, &view);
	ask_runtimes(live, &view, anchors, facts);
	// The owner may be a thread that began after the runtime's list of them was read.
	if (facts->wait.owner_has_exited && target_is_running(target)) {
		target_flush(target);
		ask_runtimes(live, &view, anchors, facts);
	}
	if (!stacks->crashed_tid &&
	    (facts->awaits_crash_dump || windows_is_reporting_crash(target, &view)))
		adopt_crash(live, stacks, &view, anchors, stack);
	if (!facts->role && thread->tid == target_main_tid(target))
		facts->role = ROLE_MAIN;
	if (view.has_crashed)
		facts->overflowed_stack |= is_overflow(&stacks->fault, &stack->frames);
	else if (view.is_blocked)
		complete_wait(target, thread, &view, stack);
	free(frames);
}
