#include "target/signal_frame.h"

#include <signal.h>
#include <stdio.h>

#include "arch/kernel.h"

// 0 if the CPU has no such field, or it cannot be read.
static uint64_t field(struct capture *capture, uint64_t context, int offset)
{
	uint64_t value;
	return offset && capture_word(capture, context + (uint64_t)offset, &value) ? value : 0;
}

const char *fault_signal_name(const struct fault *fault, char name[SIGNAL_NAME_SIZE])
{
	const char *known = sigabbrev_np(fault->signal);
	if (known)
		snprintf(name, SIGNAL_NAME_SIZE, "SIG%s", known);
	else
		snprintf(name, SIGNAL_NAME_SIZE, "signal %d", fault->signal);
	return name;
}

bool fault_is_overflow(const struct fault *fault, uint64_t sp)
{
	enum { STACK_PROBE_MAX = 1 << 16 };
	return fault->signal == SIGSEGV && fault->has_address &&
	       sp + TARGET_PAGE_SIZE - fault->address < STACK_PROBE_MAX;
}

uint64_t signal_context_pc(struct capture *capture, uint64_t context)
{
	return field(capture, context, capture->arch->kernel->signal_context.pc);
}

// Without SA_SIGINFO the kernel leaves the siginfo unwritten, and only the trap number tells.
bool signal_context_fault(struct capture *capture, uint64_t context, struct fault *ret)
{
	const struct arch_kernel *kernel = capture->arch->kernel;
	siginfo_t info;
	if (!capture_read(capture, context + (uint64_t)kernel->signal_context.siginfo, &info,
			  sizeof(info)))
		return false;
	bool has_info = info.si_signo > 0 && info.si_signo < NSIG && info.si_errno == 0 &&
			info.si_code != 0;
	bool is_fault = info.si_signo == SIGSEGV || info.si_signo == SIGBUS ||
			info.si_signo == SIGILL || info.si_signo == SIGFPE;
	if (has_info && is_fault && info.si_code > 0)
		*ret = (struct fault){info.si_signo, info.si_code != SI_KERNEL,
				      (uintptr_t)info.si_addr};
	else if (!has_info && kernel->signal_context.trap_number &&
		 field(capture, context, kernel->signal_context.trap_number) ==
			 kernel->page_fault_trap)
		*ret = (struct fault){
			SIGSEGV, true,
			field(capture, context, kernel->signal_context.fault_address)};
	else
		return false;
	return true;
}
