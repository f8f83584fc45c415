// Linux on x86-64.
#include <string.h>
#include <sys/ptrace.h>

#include "arch/x86/frames.h"
#include "arch/x86/isa.h"
#include "base/alloc.h"

// struct user_regs_struct, which cores and ptrace share (arch/x86/include/asm/user_64.h).
struct user_registers {
	uint64_t r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi;
	uint64_t orig_rax, rip, cs, flags, rsp, ss, fs_base, gs_base, ds, es, fs, gs;
};

enum { SEGMENT_OF_32_BIT_CODE = 0x23, FXSAVE_SIZE = 512 };

static void read_note_registers(const uint8_t *data, struct thread_registers *ret)
{
	struct user_registers r;
	memcpy(&r, data, sizeof(r));
	*ret = (struct thread_registers){.thread_pointer = r.fs_base,
					 .syscall = (long)r.orig_rax,
					 .is_compat = r.cs == SEGMENT_OF_32_BIT_CODE};
	if (ret->is_compat)
		ret->thread_pointer = r.gs_base;
	const uint64_t in_order[] = {r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.r8,
				     r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
	for (size_t i = 0; i < ARRAY_LEN(in_order); i++)
		registers_set(&ret->registers, x86_frame_registers[i], in_order[i]);
}

// The area of fxsave.
static void read_vector_registers(struct bytes set, struct vector_registers *ret)
{
	enum { XMM_OFFSET = 160, XMM_COUNT = 16, XMM_BYTES = XMM_COUNT * VECTOR_REGISTER_SIZE };
	ret->count = set.len >= XMM_OFFSET + XMM_BYTES ? XMM_COUNT : 0;
	if (ret->count)
		memcpy(ret->bytes, set.data + XMM_OFFSET, XMM_BYTES);
}

// clang-format off
const char *const x86_syscall_names[X86_SYSCALL_COUNT] = {
	[0] = "read", [1] = "write", [2] = "open", [3] = "close", [4] = "stat", [5] = "fstat",
	[6] = "lstat", [7] = "poll", [8] = "lseek", [9] = "mmap", [10] = "mprotect",
	[11] = "munmap", [12] = "brk", [13] = "rt_sigaction", [14] = "rt_sigprocmask",
	[15] = "rt_sigreturn", [16] = "ioctl", [17] = "pread64", [18] = "pwrite64", [19] = "readv",
	[20] = "writev", [21] = "access", [23] = "select", [24] = "sched_yield", [25] = "mremap",
	[26] = "msync", [28] = "madvise", [34] = "pause", [35] = "nanosleep", [39] = "getpid",
	[40] = "sendfile", [41] = "socket", [42] = "connect", [43] = "accept", [44] = "sendto",
	[45] = "recvfrom", [46] = "sendmsg", [47] = "recvmsg", [48] = "shutdown", [56] = "clone",
	[57] = "fork", [58] = "vfork", [59] = "execve", [60] = "exit", [61] = "wait4",
	[62] = "kill", [65] = "semop", [69] = "msgsnd", [70] = "msgrcv", [72] = "fcntl",
	[73] = "flock", [74] = "fsync", [75] = "fdatasync", [77] = "ftruncate", [82] = "rename",
	[83] = "mkdir", [84] = "rmdir", [87] = "unlink", [89] = "readlink", [98] = "getrusage",
	[128] = "rt_sigtimedwait", [130] = "rt_sigsuspend", [137] = "statfs", [149] = "mlock",
	[157] = "prctl", [162] = "sync", [186] = "gettid", [200] = "tkill", [202] = "futex",
	[208] = "io_getevents", [209] = "io_submit", [217] = "getdents64",
	[219] = "restart_syscall", [220] = "semtimedop", [228] = "clock_gettime",
	[230] = "clock_nanosleep", [231] = "exit_group", [232] = "epoll_wait", [234] = "tgkill",
	[242] = "mq_timedsend", [243] = "mq_timedreceive", [247] = "waitid", [257] = "openat",
	[262] = "newfstatat", [270] = "pselect6", [271] = "ppoll", [275] = "splice",
	[281] = "epoll_pwait", [285] = "fallocate", [288] = "accept4", [295] = "preadv",
	[296] = "pwritev", [299] = "recvmmsg", [307] = "sendmmsg", [318] = "getrandom",
	[324] = "membarrier", [326] = "copy_file_range", [332] = "statx", [333] = "io_pgetevents",
	[426] = "io_uring_enter", [435] = "clone3", [441] = "epoll_pwait2", [449] = "futex_waitv",
};
// clang-format on

// enum perf_event_x86_regs (asm/perf_regs.h), without the flags and segments.
static const struct perf_register perf_registers[] = {
	{0, X86_FRAME_RAX},  {1, X86_FRAME_RBX},  {2, X86_FRAME_RCX},  {3, X86_FRAME_RDX},
	{4, X86_FRAME_RSI},  {5, X86_FRAME_RDI},  {6, REGISTER_FP},    {7, REGISTER_SP},
	{8, REGISTER_PC},    {16, X86_FRAME_R8},  {17, X86_FRAME_R9},  {18, X86_FRAME_R10},
	{19, X86_FRAME_R11}, {20, X86_FRAME_R12}, {21, X86_FRAME_R13}, {22, X86_FRAME_R14},
	{23, X86_FRAME_R15},
};

#ifdef __x86_64__
// Unlike PTRACE_GETREGSET, this gives the 64-bit layout for a 32-bit process too.
static bool read_registers(pid_t tid, struct thread_registers *ret)
{
	uint8_t data[sizeof(struct user_registers)];
	if (ptrace(PTRACE_GETREGS, tid, NULL, data) < 0)
		return false;
	read_note_registers(data, ret);
	return true;
}

static void read_vectors(pid_t tid, struct vector_registers *ret)
{
	uint8_t set[FXSAVE_SIZE];
	if (ptrace(PTRACE_GETFPREGS, tid, NULL, set) == 0)
		read_vector_registers((struct bytes){set, sizeof(set)}, ret);
}

static void set_pc(pid_t tid, uint64_t pc)
{
	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_registers, rip), pc);
}

static void set_syscall_result(pid_t tid, long result)
{
	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_registers, rax), result);
}
#endif

const struct arch_kernel x86_64_kernel = {
	.note_registers_size = sizeof(struct user_registers),
	.read_note_registers = read_note_registers,
	.read_vector_registers = read_vector_registers,
	// struct rt_sigframe (arch/x86/include/asm/sigframe.h), after its return address.
	.signal_context = {.pc = 168,
			   .siginfo = 304,
			   .trap_number = 200,
			   .fault_address = 216,
			   .syscall_arguments = {104, 112, 136, 56, 40, 48}},
	.page_fault_trap = 14,
	.syscall_names = x86_syscall_names,
	.syscall_count = X86_SYSCALL_COUNT,
	.syscall_arguments = {X86_FRAME_RDI, X86_FRAME_RSI, X86_FRAME_RDX, X86_FRAME_R10,
			      X86_FRAME_R8, X86_FRAME_R9},
	.syscall_result = X86_FRAME_RAX,
	.compat = &arch_x86_32,
	.perf_registers = perf_registers,
	.perf_register_count = ARRAY_LEN(perf_registers),
	.breakpoint = {0xcc}, // int3
	.breakpoint_size = 1,
	.breakpoint_advance = 1,
#ifdef __x86_64__
	.read_registers = read_registers,
	.read_vectors = read_vectors,
	.set_pc = set_pc,
	.set_syscall_result = set_syscall_result,
#endif
};
