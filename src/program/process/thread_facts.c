#include "program/process/thread_facts.h"

#include "base/text.h"

static struct seen_frame *see_frames(struct live_program *live, const struct stack_frames *frames)
{
	struct seen_frame *seen = xcalloc(frames->len + 1, sizeof(*seen));
	for (size_t i = 0; i < frames->len; i++) {
		struct stack_frame frame = frames->items[i];
		live_name_frame(live, &frame);
		if (i + 1 < frames->len && frames->items[i + 1].method)
			live_name_runtime_entry(live, &frame);
		seen[i] = (struct seen_frame){.name = frame.name ? frame.name : "",
					      .kind = frame.kind,
					      .method = frame.method ? &frame.method->code : NULL,
					      .address = frame.address,
					      .sp = frame.sp,
					      .size = frame.size};
	}
	return seen;
}

static enum wait_kind wait_of_syscall(const char *name)
{
	if (!name)
		return WAIT_NONE;
	if (text_is_among(name, "nanosleep clock_nanosleep"))
		return WAIT_SLEEP;
	if (text_is_among(name, "wait4 waitid"))
		return WAIT_PROCESS;
	return text_is_among(name,
			     "read readv pread64 write writev pwrite64 open openat fsync fdatasync "
			     "flock accept accept4 connect recvfrom recvmsg sendto sendmsg poll "
			     "ppoll select pselect6 epoll_wait epoll_pwait io_uring_enter")
		       ? WAIT_IO
		       : WAIT_NONE;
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
	*facts = (struct thread_facts){0};
	for (size_t i = 0; i < live->runtimes.len; i++) {
		struct runtime *rt = live->runtimes.items[i]->rt;
		view.anchors = &anchors[i];
		if (rt->ops->stack && rt->ops->stack->describe_thread &&
		    rt->ops->stack->describe_thread(rt, &view, facts))
			break;
	}
	free(frames);
	if (!facts->role && thread->tid == target_pid(live->env.target))
		facts->role = ROLE_MAIN;
	if (!facts->wait.kind && view.is_blocked && !view.has_crashed)
		facts->wait.kind =
			wait_of_syscall(syscall_name(thread->capture.arch, thread->syscall));
	if (!facts->wait.timeout)
		facts->wait.timeout = view.futex.timeout;
}
