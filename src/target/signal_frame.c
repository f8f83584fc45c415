#include "target/signal_frame.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>

#include "arch/kernel.h"

// 0 if the CPU has no such field, or it cannot be read.
static uint64_t field(struct capture *capture, uint64_t context, int offset)
{
	uint64_t value;
	return offset && capture_word(capture, context + (uint64_t)offset, &value) ? value : 0;
}

static const struct signal_context *layout_at(struct capture *capture, uint64_t context)
{
	const struct arch_kernel *kernel = capture->arch->kernel;
	const struct signal_context *usual = &kernel->signal_context;
	return kernel->plain_signal_context &&
			       field(capture, context, (int)capture->arch->word_size) !=
				       context + (uint64_t)usual->siginfo
		       ? kernel->plain_signal_context
		       : usual;
}

struct signal_info signal_info_parse(struct reader *r, unsigned word_size)
{
	struct signal_info info = {.signal = (int32_t)reader_u32(r)};
	info.error = (int32_t)reader_u32(r);
	info.code = (int32_t)reader_u32(r);
	reader_take(r, word_size - sizeof(uint32_t));
	info.address = reader_uint(r, word_size);
	return info;
}

static const char *windows_exception_name(uint32_t code, char name[SIGNAL_NAME_SIZE])
{
	static const struct {
		uint32_t code;
		const char *name;
	} known[] = {
		{0x80000001, "EXCEPTION_GUARD_PAGE"},
		{0x80000002, "EXCEPTION_DATATYPE_MISALIGNMENT"},
		{WINDOWS_BREAKPOINT, "EXCEPTION_BREAKPOINT"},
		{0x80000004, "EXCEPTION_SINGLE_STEP"},
		{WINDOWS_ACCESS_VIOLATION, "EXCEPTION_ACCESS_VIOLATION"},
		{WINDOWS_IN_PAGE_ERROR, "EXCEPTION_IN_PAGE_ERROR"},
		{0xc0000008, "EXCEPTION_INVALID_HANDLE"},
		{0xc000000d, "STATUS_INVALID_PARAMETER"},
		{0xc0000017, "STATUS_NO_MEMORY"},
		{0xc000001d, "EXCEPTION_ILLEGAL_INSTRUCTION"},
		{0xc000008e, "EXCEPTION_FLT_DIVIDE_BY_ZERO"},
		{0xc0000094, "EXCEPTION_INT_DIVIDE_BY_ZERO"},
		{0xc0000095, "EXCEPTION_INT_OVERFLOW"},
		{0xc0000096, "EXCEPTION_PRIV_INSTRUCTION"},
		{WINDOWS_STACK_OVERFLOW, "EXCEPTION_STACK_OVERFLOW"},
		{0xc0000374, "STATUS_HEAP_CORRUPTION"},
		{0xc0000409, "STATUS_STACK_BUFFER_OVERRUN"},
		{0xc0000602, "STATUS_FAIL_FAST_EXCEPTION"},
		{0xe0434352, "a .NET exception"},
		{0xe06d7363, "a C++ exception"},
	};
	snprintf(name, SIGNAL_NAME_SIZE, "exception 0x%" PRIx32, code);
	for (size_t i = 0; i < ARRAY_LEN(known); i++)
		if (known[i].code == code)
			snprintf(name, SIGNAL_NAME_SIZE, "%s", known[i].name);
	return name;
}

const char *fault_signal_name(const struct fault *fault, char name[SIGNAL_NAME_SIZE])
{
	if (fault_is_of_windows(fault))
		return windows_exception_name((uint32_t)fault->signal, name);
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
	if (fault_is_of_windows(fault))
		return (uint32_t)fault->signal == WINDOWS_STACK_OVERFLOW;
	return fault->signal == SIGSEGV && fault->has_address &&
	       sp + TARGET_PAGE_SIZE - fault->address < STACK_PROBE_MAX;
}

uint64_t signal_context_pc(struct capture *capture, uint64_t context)
{
	return field(capture, context, layout_at(capture, context)->pc);
}

// Without SA_SIGINFO the kernel leaves the siginfo unwritten, and only the trap number tells.
bool signal_context_fault(struct capture *capture, uint64_t context, struct fault *ret)
{
	const struct arch_kernel *kernel = capture->arch->kernel;
	const struct signal_context *layout = layout_at(capture, context);
	uint8_t bytes[SIGNAL_INFO_SIZE] = {0};
	if ((capture->still && target_is_windows(capture->still)) ||
	    (layout != kernel->plain_signal_context &&
	     !capture_read(capture, context + (uint64_t)layout->siginfo, bytes, sizeof(bytes))))
		return false;
	struct reader r = reader_of(bytes, sizeof(bytes));
	struct signal_info info = signal_info_parse(&r, capture->arch->word_size);
	bool has_info = info.signal > 0 && info.signal < NSIG && info.error == 0 && info.code != 0;
	bool is_fault = info.signal == SIGSEGV || info.signal == SIGBUS || info.signal == SIGILL ||
			info.signal == SIGFPE;
	if (has_info && is_fault && info.code > 0)
		*ret = (struct fault){info.signal, info.code != SI_KERNEL, info.address};
	else if (!has_info && layout->trap_number &&
		 field(capture, context, layout->trap_number) == kernel->page_fault_trap)
		*ret = (struct fault){SIGSEGV, true,
				      field(capture, context, layout->fault_address)};
	else
		return false;
	return true;
}

// The number of the call is gone, but its arguments are as they were, unless the result has
// replaced the first.
struct futex_wait signal_context_futex(struct capture *capture, uint64_t context)
{
	const int *arguments = layout_at(capture, context)->syscall_arguments;
	uint32_t command =
		(uint32_t)field(capture, context, arguments[1]) & (uint32_t)FUTEX_CMD_MASK;
	uint64_t address = field(capture, context, arguments[0]);
	if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || (int64_t)address == -EINTR)
		return (struct futex_wait){0};
	return (struct futex_wait){address, field(capture, context, arguments[3]) ? TIMEOUT_SET
										  : TIMEOUT_NONE};
}
