#include "target/syscalls.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "arch/insn.h"
#include "base/clock.h"
#include "target/procfs.h"

// A restart makes a wait longer by the part that had passed. Up to here that is as small as the
// delays of a busy scheduler.
#define SHORT_TIMEOUT_NS (100 * NS_PER_MS)

enum {
	// The kernel's own result for "restart, unless a handler runs" (include/linux/errno.h).
	ERESTARTNOHAND = 514,
	// The flag of io_uring_enter() for a struct io_uring_getevents_arg, and its member `ts`.
	URING_EXT_ARG = 1 << 3,
	URING_ARG_TIMEOUT = 16,
	// These make the time absolute, or put the struct where only the ring knows.
	URING_NO_PLAIN_TIMEOUT = 1 << 5 | 1 << 6,
};

bool syscall_parse(const char *text, struct syscall *ret)
{
	// "running", or "NUMBER [six arguments] SP PC", with no arguments if the number is -1.
	char *rest;
	*ret = (struct syscall){.number = strtol(text, &rest, 10)};
	for (size_t i = 0; ret->number >= 0 && i < SYSCALL_ARGUMENT_COUNT; i++)
		ret->arguments[i] = strtoull(rest, &rest, 16);
	ret->sp = strtoull(rest, &rest, 16);
	ret->pc = strtoull(rest, &rest, 16);
	return ret->pc != 0;
}

static bool read_memory(pid_t tid, uint64_t address, void *out, size_t len)
{
	struct iovec local = {out, len}, remote = {(void *)address, len};
	return address && process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)len;
}

static size_t read_for_view(void *tid, uint64_t address, void *out, size_t len)
{
	return read_memory(*(pid_t *)tid, address, out, len) ? len : 0;
}

void syscall_translate(const struct arch *arch, pid_t tid, struct syscall *call)
{
	if (arch->kernel->translate_syscall)
		arch->kernel->translate_syscall((struct memory_view){read_for_view, &tid}, call);
}

static uint64_t span_ns(int64_t seconds, int64_t ns)
{
	return (uint64_t)(seconds < INT32_MAX ? seconds : INT32_MAX) * NS_PER_SECOND + (uint64_t)ns;
}

static struct syscall_timeout timeout_at(pid_t tid, const struct syscall *call, uint64_t address,
					 long result)
{
	uint8_t span[2 * sizeof(int64_t)];
	size_t size = call->time_size ? (size_t)call->time_size : sizeof(int64_t);
	struct reader r = reader_of(span, read_memory(tid, address, span, 2 * size) ? 2 * size : 0);
	int64_t seconds = (int64_t)reader_uint(&r, size);
	// A 32-bit program need not clear the upper half of 64-bit nanoseconds.
	return (struct syscall_timeout){span_ns(seconds, reader_u32(&r)), result};
}

struct syscall_timeout syscall_timeout(pid_t tid, const struct syscall *call)
{
	const uint64_t *arguments = call->arguments;
	uint64_t address = 0;
	switch (call->number) {
#ifdef SYS_epoll_wait // newer CPUs have only the next
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		return (struct syscall_timeout){
			(int)arguments[3] > 0 ? (uint32_t)arguments[3] * NS_PER_MS : 0, 0};
	case SYS_epoll_pwait2:
		return timeout_at(tid, call, arguments[3], 0);
	case SYS_io_getevents:
	case SYS_io_pgetevents:
		return timeout_at(tid, call, arguments[4], 0);
	case SYS_rt_sigtimedwait:
		return timeout_at(tid, call, arguments[2], -EAGAIN);
	case SYS_semtimedop:
		return timeout_at(tid, call, arguments[3], -EAGAIN);
	case SYS_io_uring_enter:
		if ((arguments[3] & (URING_EXT_ARG | URING_NO_PLAIN_TIMEOUT)) == URING_EXT_ARG)
			read_memory(tid, arguments[4] + URING_ARG_TIMEOUT, &address,
				    sizeof(address));
		return timeout_at(tid, call, address, -ETIME);
	default:
		return (struct syscall_timeout){0};
	}
}

// SO_RCVTIMEO or SO_SNDTIMEO; 0 for a call that waits for no socket.
static int timeout_option(long number)
{
	switch (number) {
	case SYS_read:
	case SYS_readv:
	case SYS_preadv2:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
	case SYS_accept:
	case SYS_accept4:
		return SO_RCVTIMEO;
	case SYS_write:
	case SYS_writev:
	case SYS_pwritev2:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
	case SYS_connect:
		return SO_SNDTIMEO;
	default:
		return 0;
	}
}

struct syscall_timeout syscall_socket_timeout(pid_t pid, const struct syscall *call)
{
	int option = timeout_option(call->number);
	int process = option ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
	if (process < 0)
		return (struct syscall_timeout){0};
	int fd = (int)syscall(SYS_pidfd_getfd, process, (int)call->arguments[0], 0);
	close(process);
	struct timeval span = {0};
	int domain = 0;
	if (fd < 0)
		return (struct syscall_timeout){0};
	getsockopt(fd, SOL_SOCKET, option, &span, &(socklen_t){sizeof(span)});
	getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof(domain)});
	close(fd);
	bool goes_on = call->number == SYS_connect && domain != AF_UNIX;
	return (struct syscall_timeout){span_ns(span.tv_sec, span.tv_usec * (int64_t)NS_PER_US),
					goes_on ? -EINPROGRESS : -EAGAIN};
}

// Whether it would return early, with a part of what was asked for.
static bool is_cut_short(const struct syscall *call)
{
	const uint64_t *arguments = call->arguments;
	switch (call->number) {
	case SYS_recvfrom:
		return arguments[3] & MSG_WAITALL;
	case SYS_recvmsg:
		return arguments[2] & MSG_WAITALL;
	case SYS_io_getevents:
	case SYS_io_pgetevents:
		return arguments[1] > 1;
	case SYS_io_uring_enter: // it has submitted something, or waits for several results
		return (uint32_t)arguments[1] > 0 || (uint32_t)arguments[2] > 1;
	case SYS_recvmmsg:
	case SYS_splice:
		return true;
	default:
		return false;
	}
}

// Its line of a cgroup file, for the controllers that mark sockets; empty under cgroup v2.
static void add_network_groups(const char *task, struct strbuf *out)
{
	struct strbuf groups = {0};
	procfs_read(AT_FDCWD, &groups, "/proc/%s/cgroup", task);
	char *rest = NULL;
	for (char *line = groups.len ? strtok_r(groups.data, "\n", &rest) : NULL; line;
	     line = strtok_r(NULL, "\n", &rest))
		if (strstr(line, "net_cls") || strstr(line, "net_prio"))
			strbuf_add(out, line);
	strbuf_deinit(&groups);
}

// To borrow a socket moves it to our own network cgroups, so those must be the thread's.
static bool may_borrow_socket(pid_t tid)
{
	char task[16];
	snprintf(task, sizeof(task), "%d", tid);
	struct strbuf ours = {0}, theirs = {0};
	add_network_groups("self", &ours);
	add_network_groups(task, &theirs);
	bool is_same = strcmp(strbuf_text(&ours), strbuf_text(&theirs)) == 0;
	strbuf_deinit(&ours);
	strbuf_deinit(&theirs);
	return is_same;
}

static bool can_restart(void)
{
	return arch_host()->kernel->set_syscall_result;
}

// Whether it reads a socket whose timeout is long, or cannot be learnt.
static bool may_read_with_long_timeout(pid_t pid, pid_t tid, const struct syscall *call)
{
	char path[48];
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, (int)call->arguments[0]);
	struct stat status;
	if (timeout_option(call->number) != SO_RCVTIMEO || stat(path, &status) < 0 ||
	    !S_ISSOCK(status.st_mode))
		return false;
	if (!may_borrow_socket(tid))
		return true;
	struct syscall_timeout timeout = syscall_socket_timeout(pid, call);
	return !timeout.result || timeout.ns > (can_restart() ? SHORT_TIMEOUT_NS : 0);
}

// Whether a stop makes it fail with EINTR, as signal(7) lists them. Sockets are left to the caller.
static bool fails_at_stop(long number)
{
	return number == SYS_epoll_pwait || number == SYS_epoll_pwait2 || number == SYS_semop ||
	       number == SYS_semtimedop || number == SYS_rt_sigtimedwait ||
	       number == SYS_io_getevents || number == SYS_io_pgetevents ||
	       number == SYS_io_uring_enter;
}

bool syscall_minds_stop(pid_t pid, pid_t tid, const struct syscall *call)
{
	// A write may have sent a part. A connect() that is made again times out with EALREADY.
	return (!can_restart() && fails_at_stop(call->number)) || call->number == SYS_close ||
	       timeout_option(call->number) == SO_SNDTIMEO || is_cut_short(call) ||
	       syscall_timeout(tid, call).ns > SHORT_TIMEOUT_NS ||
	       may_read_with_long_timeout(pid, tid, call);
}

static long read_call(pid_t tid, struct syscall *ret, bool *is_untranslated)
{
	struct thread_registers saved = {.syscall = -1};
	arch_host()->kernel->read_registers(tid, &saved);
	const struct arch *arch = arch_of_thread(&saved);
	const struct arch_kernel *kernel = arch->kernel;
	const uint64_t *value = saved.registers.value;
	*ret = (struct syscall){saved.syscall, .sp = value[REGISTER_SP], .pc = value[REGISTER_PC]};
	for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
		ret->arguments[i] = value[kernel->syscall_arguments[i]];
	syscall_translate(arch, tid, ret);
	*is_untranslated = saved.is_compat && arch == arch_host();
	return insn_sign_extend((int64_t)value[kernel->syscall_result], arch->word_size);
}

long syscall_read(pid_t tid, struct syscall *ret)
{
	return read_call(tid, ret, &(bool){false});
}

bool syscall_restart(pid_t tid, struct syscall *ret)
{
	bool is_untranslated;
	long result = read_call(tid, ret, &is_untranslated);
	// EINTR means that nothing was done. But close() has given up its descriptor all the same,
	// and by now the number may be another file's.
	long close_number = is_untranslated ? arch_host()->kernel->compat_close : SYS_close;
	if (result != -EINTR || !can_restart() || ret->number < 0 || ret->number == close_number)
		return false;
	syscall_set_result(tid, -ERESTARTNOHAND);
	return true;
}

void syscall_set_result(pid_t tid, long result)
{
	if (can_restart())
		arch_host()->kernel->set_syscall_result(tid, result);
}
