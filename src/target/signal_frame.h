// A signal frame is what the kernel leaves on a stack for a signal handler: a ucontext_t with the
// registers of the interrupted code, and a siginfo_t next to it. `context` is the address of the
// ucontext_t.
#pragma once

#include "target/threads.h"

struct fault {
	int signal; // on Windows the code of an exception, whose highest bit is set
	bool has_address;
	uint64_t address;
};

#define WINDOWS_BREAKPOINT 0x80000003U
#define WINDOWS_WAKE_DEBUGGER 0x80000007U
#define WINDOWS_ACCESS_VIOLATION 0xc0000005U
#define WINDOWS_IN_PAGE_ERROR 0xc0000006U
#define WINDOWS_STACK_OVERFLOW 0xc00000fdU

enum { SIGNAL_NAME_SIZE = 40 };

static inline bool fault_is_of_windows(const struct fault *fault)
{
	return fault->signal < 0;
}

// "SIGSEGV" or "EXCEPTION_ACCESS_VIOLATION", in `name`.
const char *fault_signal_name(const struct fault *fault, char name[SIGNAL_NAME_SIZE]);
// Memory next to the stack pointer cannot be accessed only where the stack has ended.
bool fault_is_overflow(const struct fault *fault, uint64_t sp);
// The start of a siginfo_t, which takes at most SIGNAL_INFO_SIZE bytes.
enum { SIGNAL_INFO_SIZE = 24 };
struct signal_info {
	int signal, error, code;
	uint64_t address; // of a fault
};
struct signal_info signal_info_parse(struct reader *r, unsigned word_size);

// The pc that the context was saved for; 0 if it cannot be read.
uint64_t signal_context_pc(struct capture *capture, uint64_t context);
// Sets `ret` only if the signal was a fault of the interrupted instruction.
bool signal_context_fault(struct capture *capture, uint64_t context, struct fault *ret);
// For a context that is in a function which waits: what that has asked of the kernel, if anything.
struct futex_wait signal_context_futex(struct capture *capture, uint64_t context);
