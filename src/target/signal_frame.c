#include "target/signal_frame.h"

#include <signal.h>
#include <sys/ucontext.h>

// struct rt_sigframe (arch/x86/include/asm/sigframe.h), after its return address.
enum { REGISTERS_OFFSET = 40, INFO_OFFSET = 304, TRAP_PAGE_FAULT = 14 };

static uint64_t saved_register(struct capture *capture, uint64_t context, unsigned index)
{
	uint64_t value;
	return capture_u64(capture, context + REGISTERS_OFFSET + index * sizeof(greg_t), &value)
		       ? value
		       : 0;
}

uint64_t signal_context_pc(struct capture *capture, uint64_t context)
{
	return saved_register(capture, context, REG_RIP);
}

// Without SA_SIGINFO the kernel leaves the siginfo unwritten, and only the trap number tells.
bool signal_context_fault(struct capture *capture, uint64_t context, struct fault *ret)
{
	siginfo_t info;
	if (!capture_read(capture, context + INFO_OFFSET, &info, sizeof(info)))
		return false;
	bool has_info = info.si_signo > 0 && info.si_signo < NSIG && info.si_errno == 0 &&
			info.si_code != 0;
	bool is_fault = info.si_signo == SIGSEGV || info.si_signo == SIGBUS ||
			info.si_signo == SIGILL || info.si_signo == SIGFPE;
	if (has_info && is_fault && info.si_code > 0)
		*ret = (struct fault){info.si_signo, info.si_code != SI_KERNEL,
				      (uintptr_t)info.si_addr};
	else if (!has_info && saved_register(capture, context, REG_TRAPNO) == TRAP_PAGE_FAULT)
		*ret = (struct fault){SIGSEGV, true, saved_register(capture, context, REG_CR2)};
	else
		return false;
	return true;
}
