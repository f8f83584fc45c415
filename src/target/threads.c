#include "target/threads.h"

#include <signal.h>

#include "arch/frames.h"
#include "base/text.h"
#include "target/backend.h"
#include "target/code.h"

void target_list_threads(struct target *target, struct threads *out)
{
	if (target->ops->list_threads)
		target->ops->list_threads(target, out);
	vec_each (thread, out) {
		thread->wanted = true;
		thread->stack_limit = STACK_COPY_USUAL;
		thread->syscall = NO_SYSCALL;
	}
}

void target_identify_threads(struct target *target, struct threads *threads)
{
	vec_each (thread, threads)
		if (!thread->capture.inner_tid && target->ops->read_status)
			target->ops->read_status(target, thread);
}

void capture_free_stacks(struct capture *capture)
{
	for (size_t i = 0; i < CAPTURE_STACKS_MAX; i++)
		free(capture->stacks[i].data);
}

void threads_deinit(struct threads *threads)
{
	vec_each (thread, threads) {
		capture_free_stacks(&thread->capture);
		error_destroy(thread->failure);
	}
	vec_deinit(threads);
}

void target_capture(struct target *target, struct threads *threads, thread_still_fn *still,
		    void *arg)
{
	vec_each (thread, threads) {
		if (!thread->wanted)
			continue;
		error_destroy(thread->failure);
		thread->failure = NULL;
	}
	if (target->ops->capture)
		target->ops->capture(target, threads, still, arg);
}

struct error *target_while_paused(struct target *target, void (*read)(void *arg), void *arg)
{
	if (target->ops->while_paused)
		return target->ops->while_paused(target, read, arg);
	read(arg);
	return NULL;
}

// A stack that is newer than the list of mappings is copied for as far as it can be read.
static struct stack_copy copy_stack(struct target *target, uint64_t sp, size_t limit)
{
	const struct mapping *mapping = target_mapping_at(target, sp);
	uint64_t floor = mapping ? mapping->start : sp - sp % TARGET_PAGE_SIZE;
	struct stack_copy copy = {.address = sp - MIN(sp - floor, target->arch->frames->red_zone)};
	size_t len = mapping ? MIN(mapping->end - copy.address, limit) : limit;
	copy.data = xmalloc(len);
	copy.len = target->ops->read(target, copy.address, copy.data, len);
	return copy;
}

void thread_take_capture(struct target *target, struct thread *thread, const struct capture *found)
{
	struct capture *capture = &thread->capture;
	*capture = *found;
	capture->arch = target->arch;
	capture_narrow_registers(capture);
	capture->stacks[0] =
		copy_stack(target, capture->registers.value[REGISTER_SP], thread->stack_limit);
	for (size_t i = 1; i < CAPTURE_STACKS_MAX && thread->other_stacks[i - 1]; i++)
		capture->stacks[i] =
			copy_stack(target, thread->other_stacks[i - 1], thread->stack_limit);
	if (thread->vectors)
		thread->vectors->count = 0;
	thread->captured = true;
	thread->capture_count++;
}

long target_syscall_number(struct target *target, struct syscall call)
{
	if (target->arch->kernel->translate_syscall)
		target->arch->kernel->translate_syscall(target_code_view(target), &call);
	return MAX(call.number, NO_SYSCALL);
}

void thread_take_registers(struct target *target, struct thread *thread,
			   const struct thread_registers *saved)
{
	struct capture found = {
		.tid = thread->tid,
		.inner_tid = thread->capture.inner_tid,
		.registers = saved->registers,
		.thread_pointer = saved->thread_pointer,
		.still = target,
	};
	const struct arch_kernel *kernel = target->arch->kernel;
	long syscall = saved->syscall < 0 && kernel->find_syscall
			       ? kernel->find_syscall(target_code_view(target), &saved->registers)
			       : saved->syscall;
	struct syscall call = {.number = syscall};
	for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
		call.arguments[i] = saved->registers.value[kernel->syscall_arguments[i]];
	thread->syscall = target_syscall_number(target, call);
	if (!found.thread_pointer && kernel->thread_record.tid && !target->is_windows)
		found.thread_pointer = target_find_thread_record(target, found.inner_tid);
	capture_free_stacks(&thread->capture);
	thread_take_capture(target, thread, &found);
}

// To run and then wait again, a thread must give up the CPU once more. A pause has that effect too,
// but does not let a stopped thread run.
bool target_thread_has_rested(struct target *target, const struct thread *thread)
{
	if (!target->ops->read_status)
		return true;
	struct thread now = {.tid = thread->tid};
	target->ops->read_status(target, &now);
	long allowed = now.state == THREAD_STOPPED ? SLEEPS_OF_A_PAUSE : 0;
	return now.state == thread->state && now.state != THREAD_RUNNING &&
	       now.sleeps - thread->sleeps <= allowed;
}

struct futex_wait thread_futex_wait(const struct thread *thread)
{
	const struct capture *capture = &thread->capture;
	const char *name = syscall_name(capture->arch, thread->syscall);
	const uint8_t *arguments = capture->arch->kernel->syscall_arguments;
	if (!name || !text_is_among(name, "futex restart_syscall") ||
	    !registers_have(&capture->registers, arguments[3]))
		return (struct futex_wait){0};
	// The kernel restarts an interrupted wait, with its arguments, only if it has a timeout.
	const uint64_t *values = capture->registers.value;
	bool is_timed = strcmp(name, "futex") != 0 || values[arguments[3]];
	return (struct futex_wait){values[arguments[0]], is_timed ? TIMEOUT_SET : TIMEOUT_NONE};
}

const char *thread_state_name(enum thread_state state)
{
	static const char *const names[] = {
		[THREAD_RUNNING] = "running",
		[THREAD_SLEEPING] = "sleeping",
		[THREAD_UNINTERRUPTIBLE] = "uninterruptible",
		[THREAD_STOPPED] = "stopped",
		[THREAD_EXITED] = "exited",
	};
	return names[state];
}

const char *syscall_name(const struct arch *arch, long number)
{
	const struct arch_kernel *kernel = arch->kernel;
	return (unsigned long)number < kernel->syscall_count ? kernel->syscall_names[number] : NULL;
}

pid_t target_main_tid(const struct target *target)
{
	return target->is_windows ? target->main_tid : target->pid;
}

struct crash target_crash(const struct target *target)
{
	return target->crash;
}

void target_set_crash(struct target *target, pid_t tid, int signal, int code, uint64_t address)
{
	bool is_fault =
		signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
	// A code of 0 or less means that a process sent it; SI_KERNEL comes with no address.
	bool has_address = is_fault && code > 0 && code != SI_KERNEL;
	target->crash = (struct crash){tid, signal, has_address, has_address ? address : 0};
}
