// This table says how Linux shows the threads of one CPU: in the notes of a core, in the frame that
// it builds for a signal handler, and through ptrace and perf. The table is a constant.
#pragma once

#include <sys/types.h>

#include "arch/frames.h"
#include "arch/storage.h"
#include "base/reader.h"

enum { SYSCALL_ARGUMENT_COUNT = 6, BREAKPOINT_SIZE_MAX = 4 };

// What the kernel keeps of a thread that does not run.
struct thread_registers {
	struct registers registers;
	uint64_t thread_pointer;
	long syscall; // the number of the call that it is in; negative if it is in none
	// It runs 32-bit code, whose system calls have other numbers than the host's.
	bool is_compat;
};

struct syscall {
	long number; // negative if the thread is in none
	uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
	uint64_t sp, pc;
	long time_size; // of each field of a struct timespec that it takes; 0 for 8 bytes
};

// Offsets from the stack pointer with which a signal handler has returned. All but the first two
// are 0 if there is no such field.
struct signal_context {
	int pc, siginfo, trap_number, fault_address;
	int syscall_arguments[SYSCALL_ARGUMENT_COUNT];
};

struct perf_register {
	uint8_t kernel, ours; // perf's number, and that in struct registers
};

struct arch_kernel {
	// The general registers in an NT_PRSTATUS note.
	size_t note_registers_size;
	void (*read_note_registers)(const uint8_t *data, struct thread_registers *ret);
	// The vector registers in an NT_FPREGSET note. May be NULL.
	void (*read_vector_registers)(struct bytes set, struct vector_registers *ret);

	// The type of the note that has the thread pointer; 0 if the general registers have it.
	uint32_t thread_pointer_note;
	unsigned thread_pointer_offset; // in that note
	uint32_t vector_note;		// the type that has the vector registers; 0 for NT_FPREGSET
	// Set if /proc and some cores do not lead to a thread's pointer. These are offsets from it,
	// in glibc's record of the thread: of its link in the list of threads, and of its id.
	struct {
		unsigned link, tid;
	} thread_record;
	// Static thread-local storage follows the thread pointer, and the C library's record of the
	// thread comes before it. Otherwise it is the other way round.
	bool has_storage_above_pointer;
	// Set if the registers do not say which system call a thread is in. Negative for none.
	long (*find_syscall)(struct memory_view code, const struct registers *registers);
	unsigned restart_distance; // how far the pc is set back in a stop, to make the call again

	// Set if the code to which a signal handler returns has no unwind data. If the frame is of
	// that code, it becomes the one that the signal interrupted. Otherwise STEP_NO_DATA.
	enum step (*leave_signal_frame)(struct memory_view code, struct memory_view stack,
					struct frame_state *frame);
	struct signal_context signal_context;
	// Set if a handler without SA_SIGINFO gets another frame. The one above is then known by
	// its second word, which points to the siginfo.
	const struct signal_context *plain_signal_context;
	uint64_t page_fault_trap;

	// Set for a CPU whose programs run under the kernel of a wider one. Makes the call the one
	// of that CPU which does the same, and by which it is named.
	void (*translate_syscall)(struct memory_view memory, struct syscall *call);
	// Indexed by number; NULL for a call that no thread is likely to wait in.
	const char *const *syscall_names;
	size_t syscall_count;
	uint8_t syscall_arguments[SYSCALL_ARGUMENT_COUNT], syscall_result; // registers
	// The CPU of the 32-bit code that this kernel also runs. If that is not supported, it is
	// NULL, and the next is the number of its close().
	const struct arch *compat;
	long compat_close;

	// The rest is for live processes, so only the table of arch_host() needs to have it.

	// In the order in which a sample holds them.
	const struct perf_register *perf_registers;
	size_t perf_register_count;

	uint8_t breakpoint[BREAKPOINT_SIZE_MAX];
	unsigned breakpoint_size;
	unsigned breakpoint_advance; // how far the pc is past a breakpoint that has trapped

	// These are for a thread in a ptrace stop. The first sets errno if it fails.
	bool (*read_registers)(pid_t tid, struct thread_registers *ret);
	void (*read_vectors)(pid_t tid, struct vector_registers *ret);
	void (*set_pc)(pid_t tid, uint64_t pc);
	// NULL where the result has replaced the first argument, so that no call can be made again.
	void (*set_syscall_result)(pid_t tid, long result);
};

// The CPU whose code a thread of this machine runs, as far as that is supported.
static inline const struct arch *arch_of_thread(const struct thread_registers *saved)
{
	const struct arch *host = arch_host();
	return saved->is_compat && host->kernel->compat ? host->kernel->compat : host;
}
