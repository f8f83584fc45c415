#include "target/threads.h"

#include <signal.h>
#include <sys/syscall.h>

#include "target/backend.h"

enum { RED_ZONE = 128 }; // below rsp, where a leaf or an epilogue may still keep registers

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
	struct stack_copy copy = {.address = sp - MIN(sp - floor, RED_ZONE)};
	size_t len = mapping ? MIN(mapping->end - copy.address, limit) : limit;
	copy.data = xmalloc(len);
	copy.len = target->ops->read(target, copy.address, copy.data, len);
	return copy;
}

void thread_take_capture(struct target *target, struct thread *thread, const struct capture *found)
{
	struct capture *capture = &thread->capture;
	*capture = *found;
	capture->stacks[0] =
		copy_stack(target, found->registers.value[CPU_RSP], thread->stack_limit);
	for (size_t i = 1; i < CAPTURE_STACKS_MAX && thread->other_stacks[i - 1]; i++)
		capture->stacks[i] =
			copy_stack(target, thread->other_stacks[i - 1], thread->stack_limit);
	thread->captured = true;
}

void thread_take_registers(struct target *target, struct thread *thread,
			   const struct user_regs_struct *user)
{
	struct capture found = {
		.tid = thread->tid,
		.inner_tid = thread->capture.inner_tid,
		.registers = {.value = {user->rax, user->rdx, user->rcx, user->rbx, user->rsi,
					user->rdi, user->rbp, user->rsp, user->r8, user->r9,
					user->r10, user->r11, user->r12, user->r13, user->r14,
					user->r15, user->rip},
			      .valid = (1U << CPU_REGISTER_COUNT) - 1},
		.thread_pointer = user->fs_base,
		.still = target,
	};
	thread->syscall = MAX((long)user->orig_rax, NO_SYSCALL);
	capture_free_stacks(&thread->capture);
	thread_take_capture(target, thread, &found);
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

// clang-format off
#define SYSCALLS(X) \
	X(epoll_wait) X(epoll_pwait) X(epoll_pwait2) X(rt_sigtimedwait) X(semop) X(semtimedop) \
	X(io_getevents) X(io_uring_enter) X(accept) X(accept4) X(connect) X(recvfrom) X(recvmsg) \
	X(recvmmsg) X(sendto) X(sendmsg) X(sendmmsg) X(read) X(readv) X(write) X(writev) \
	X(futex) X(futex_waitv) X(poll) X(ppoll) X(select) X(pselect6) X(nanosleep) \
	X(clock_nanosleep) X(pause) X(rt_sigsuspend) X(restart_syscall) X(sched_yield) X(wait4) \
	X(waitid) X(open) X(openat) X(close) X(pread64) X(pwrite64) X(preadv) X(pwritev) X(lseek) \
	X(stat) X(fstat) X(lstat) X(newfstatat) X(statx) X(statfs) X(access) X(readlink) \
	X(getdents64) X(ioctl) X(fcntl) X(flock) X(fsync) X(fdatasync) X(sync) X(msync) \
	X(ftruncate) X(fallocate) X(rename) X(unlink) X(mkdir) X(rmdir) X(sendfile) X(splice) \
	X(copy_file_range) X(msgrcv) X(msgsnd) X(mq_timedreceive) X(mq_timedsend) X(io_submit) \
	X(io_pgetevents) X(mmap) X(munmap) X(mremap) X(mprotect) X(madvise) X(mlock) X(brk) \
	X(membarrier) X(clone) X(clone3) X(fork) X(vfork) X(execve) X(exit) X(exit_group) X(kill) \
	X(tkill) X(tgkill) X(rt_sigaction) X(rt_sigprocmask) X(rt_sigreturn) X(getrandom) \
	X(getpid) X(gettid) X(getrusage) X(clock_gettime) X(shutdown) X(socket) X(prctl)
// clang-format on

const char *syscall_name(long number)
{
#define AS_NAME(name) [SYS_##name] = #name,
	static const char *const names[] = {SYSCALLS(AS_NAME)};
#undef AS_NAME
	return (unsigned long)number < ARRAY_LEN(names) ? names[number] : NULL;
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
