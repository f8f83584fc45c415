// Linux on AArch64.
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/aarch64/frames.h"
#include "base/alloc.h"

#define X A64_FRAME_X

// struct user_pt_regs, which cores and ptrace share (arch/arm64/include/uapi/asm/ptrace.h).
struct user_registers {
	uint64_t values[A64_GPR_COUNT + 1], state;
};

enum { SET_GENERAL = 1, SET_VECTORS = 2, SET_THREAD_POINTER = 0x401 };
enum { VECTOR_BYTES = VECTOR_REGISTERS_MAX * VECTOR_REGISTER_SIZE, STATE_IS_32_BIT = 0x10 };

// struct rt_sigframe (arch/arm64/kernel/signal.c) is a siginfo and then a ucontext.
enum { SIGINFO_SIZE = 128, CONTEXT_REGISTERS = 184 };
#define SAVED(number) (SIGINFO_SIZE + CONTEXT_REGISTERS + 8 * (number))

static void read_note_registers(const uint8_t *data, struct thread_registers *ret)
{
	struct user_registers r;
	memcpy(&r, data, sizeof(r));
	*ret = (struct thread_registers){.syscall = -1, .is_compat = r.state & STATE_IS_32_BIT};
	a64_set_registers(&ret->registers, r.values);
}

static void read_vector_registers(struct bytes set, struct vector_registers *ret)
{
	ret->count = set.len >= VECTOR_BYTES ? VECTOR_REGISTERS_MAX : 0;
	if (ret->count)
		memcpy(ret->bytes, set.data, VECTOR_BYTES);
}

// The kernel forgets the call before it shows a thread. One that it will restart is back at its
// svc, with its first argument. One that has failed with EINTR is after it.
static long find_syscall(struct memory_view code, const struct registers *registers)
{
	enum { INTERRUPTED = -4 };
	const uint32_t svc = 0xd4000001;
	bool has_failed = (int64_t)registers->value[X(0)] == INTERRUPTED;
	uint32_t word = 0;
	code.read(code.source, registers->value[REGISTER_PC] - (has_failed ? A64_LENGTH : 0), &word,
		  sizeof(word));
	return word == svc ? (long)(uint32_t)registers->value[X(8)] : -1;
}

// A handler returns to `mov x8, #139; svc #0`, for which the vDSO has had no unwind data since 5.8.
static enum step leave_signal_frame(struct memory_view code, struct memory_view stack,
				    struct frame_state *frame)
{
	const uint32_t wanted[] = {0xd2801168, 0xd4000001};
	uint32_t words[ARRAY_LEN(wanted)];
	uint64_t values[A64_GPR_COUNT + 1];
	if (code.read(code.source, frame_pc(frame), words, sizeof(words)) != sizeof(words) ||
	    memcmp(words, wanted, sizeof(words)) != 0)
		return STEP_NO_DATA;
	if (stack.read(stack.source, frame_sp(frame) + SAVED(0), values, sizeof(values)) !=
	    sizeof(values))
		return STEP_NO_MEMORY;
	*frame = (struct frame_state){0};
	a64_set_registers(&frame->registers, values);
	return STEP_DONE;
}

// include/uapi/asm-generic/unistd.h
// clang-format off
static const char *const syscall_names[] = {
	[2] = "io_submit", [4] = "io_getevents", [22] = "epoll_pwait", [25] = "fcntl",
	[29] = "ioctl", [32] = "flock", [34] = "mkdirat", [35] = "unlinkat", [38] = "renameat",
	[43] = "statfs", [46] = "ftruncate", [47] = "fallocate", [48] = "faccessat",
	[56] = "openat", [57] = "close", [61] = "getdents64", [62] = "lseek", [63] = "read",
	[64] = "write", [65] = "readv", [66] = "writev", [67] = "pread64", [68] = "pwrite64",
	[69] = "preadv", [70] = "pwritev", [71] = "sendfile", [72] = "pselect6", [73] = "ppoll",
	[76] = "splice", [78] = "readlinkat", [79] = "newfstatat", [80] = "fstat", [81] = "sync",
	[82] = "fsync", [83] = "fdatasync", [93] = "exit", [94] = "exit_group", [95] = "waitid",
	[98] = "futex", [101] = "nanosleep", [113] = "clock_gettime", [115] = "clock_nanosleep",
	[124] = "sched_yield", [128] = "restart_syscall", [129] = "kill", [130] = "tkill",
	[131] = "tgkill", [133] = "rt_sigsuspend", [134] = "rt_sigaction",
	[135] = "rt_sigprocmask", [137] = "rt_sigtimedwait", [139] = "rt_sigreturn",
	[165] = "getrusage", [167] = "prctl", [172] = "getpid", [178] = "gettid",
	[182] = "mq_timedsend", [183] = "mq_timedreceive", [188] = "msgrcv", [189] = "msgsnd",
	[192] = "semtimedop", [193] = "semop", [198] = "socket", [202] = "accept",
	[203] = "connect", [206] = "sendto", [207] = "recvfrom", [210] = "shutdown",
	[211] = "sendmsg", [212] = "recvmsg", [214] = "brk", [215] = "munmap", [216] = "mremap",
	[220] = "clone", [221] = "execve", [222] = "mmap", [226] = "mprotect", [227] = "msync",
	[228] = "mlock", [233] = "madvise", [242] = "accept4", [243] = "recvmmsg", [260] = "wait4",
	[269] = "sendmmsg", [278] = "getrandom", [283] = "membarrier", [285] = "copy_file_range",
	[291] = "statx", [292] = "io_pgetevents", [426] = "io_uring_enter", [435] = "clone3",
	[441] = "epoll_pwait2", [449] = "futex_waitv",
};
// clang-format on

// enum perf_event_arm_regs (asm/perf_regs.h)
#define SAMPLED(number)                                                                            \
	{                                                                                          \
		number, X(number)                                                                  \
	}
// clang-format off
static const struct perf_register perf_registers[] = {
	SAMPLED(0), SAMPLED(1), SAMPLED(2), SAMPLED(3), SAMPLED(4), SAMPLED(5), SAMPLED(6),
	SAMPLED(7), SAMPLED(8), SAMPLED(9), SAMPLED(10), SAMPLED(11), SAMPLED(12), SAMPLED(13),
	SAMPLED(14), SAMPLED(15), SAMPLED(16), SAMPLED(17), SAMPLED(18), SAMPLED(19), SAMPLED(20),
	SAMPLED(21), SAMPLED(22), SAMPLED(23), SAMPLED(24), SAMPLED(25), SAMPLED(26), SAMPLED(27),
	SAMPLED(28), {29, REGISTER_FP}, {30, REGISTER_LINK}, {31, REGISTER_SP}, {32, REGISTER_PC},
};
// clang-format on

// The result is the size that the kernel's set has, or 0. A 32-bit process has smaller ones.
static size_t read_set(pid_t tid, long set, void *out, size_t size)
{
	struct iovec vector = {out, size};
	return ptrace(PTRACE_GETREGSET, tid, set, &vector) < 0 ? 0 : vector.iov_len;
}

static bool read_registers(pid_t tid, struct thread_registers *ret)
{
	uint8_t data[sizeof(struct user_registers)] = {0};
	size_t size = read_set(tid, SET_GENERAL, data, sizeof(data));
	if (!size)
		return false;
	read_note_registers(data, ret);
	ret->is_compat = size < sizeof(data);
	read_set(tid, SET_THREAD_POINTER, &ret->thread_pointer, sizeof(ret->thread_pointer));
	return true;
}

static void read_vectors(pid_t tid, struct vector_registers *ret)
{
	uint8_t set[VECTOR_BYTES];
	read_vector_registers((struct bytes){set, read_set(tid, SET_VECTORS, set, sizeof(set))},
			      ret);
}

static void set_pc(pid_t tid, uint64_t pc)
{
	struct user_registers r;
	if (read_set(tid, SET_GENERAL, &r, sizeof(r)) != sizeof(r))
		return;
	r.values[A64_GPR_COUNT] = pc;
	ptrace(PTRACE_SETREGSET, tid, (long)SET_GENERAL, &(struct iovec){&r, sizeof(r)});
}

const struct arch_kernel aarch64_kernel = {
	.note_registers_size = sizeof(struct user_registers),
	.read_note_registers = read_note_registers,
	.read_vector_registers = read_vector_registers,
	.thread_pointer_note = SET_THREAD_POINTER,
	.has_storage_above_pointer = true,
	.find_syscall = find_syscall,
	.restart_distance = A64_LENGTH,
	.signal_context = {.pc = SAVED(A64_GPR_COUNT),
			   .syscall_arguments = {SAVED(0), SAVED(1), SAVED(2), SAVED(3), SAVED(4),
						 SAVED(5)}},
	.leave_signal_frame = leave_signal_frame,
	.syscall_names = syscall_names,
	.syscall_count = ARRAY_LEN(syscall_names),
	.syscall_arguments = {X(0), X(1), X(2), X(3), X(4), X(5)},
	.syscall_result = X(0),
	.compat_close = 6,
	.breakpoint = {0x00, 0x00, 0x20, 0xd4}, // brk #0
	.breakpoint_size = A64_LENGTH,
	.perf_registers = perf_registers,
	.perf_register_count = ARRAY_LEN(perf_registers),
	.read_registers = read_registers,
	.read_vectors = read_vectors,
	.set_pc = set_pc,
};
