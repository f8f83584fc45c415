#include "launch/breakpoints.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/convention.h"
#include "arch/frames.h"
#include "arch/isa.h"

static struct registers read_registers(pid_t tid)
{
	struct thread_registers saved = {0};
	arch_host()->kernel->read_registers(tid, &saved);
	return saved.registers;
}

static uint64_t stack_word(const struct arch *arch, pid_t tid, uint64_t sp, size_t index)
{
	return insn_truncate(ptrace(PTRACE_PEEKDATA, tid, sp + index * arch->word_size, NULL),
			     arch->word_size);
}

void thread_read_call(pid_t tid, struct launch_stop *stop)
{
	_Static_assert((int)LAUNCH_ARGUMENT_COUNT <= ARGUMENT_REGISTERS, "all are in registers");
	struct thread_registers saved = {0};
	arch_host()->kernel->read_registers(tid, &saved);
	const struct arch *arch = arch_of_thread(&saved);
	const uint64_t *value = saved.registers.value;
	for (size_t i = 0; i < LAUNCH_ARGUMENT_COUNT; i++)
		stop->arguments[i] = arch->isa->convention->register_count
					     ? value[arch->frames->arguments[i]]
					     : stack_word(arch, tid, value[REGISTER_SP], i + 1);
	stop->return_address = arch->frames->has_link_register
				       ? value[REGISTER_LINK]
				       : stack_word(arch, tid, value[REGISTER_SP], 0);
}

bool thread_write(pid_t tid, uint64_t address, const uint8_t *bytes, size_t len, uint8_t *old)
{
	// An aligned word never reaches into the next page.
	uint64_t within = address % sizeof(long);
	errno = 0;
	long word = ptrace(PTRACE_PEEKTEXT, tid, address - within, NULL);
	if (errno || within + len > sizeof(word))
		return false;
	if (old)
		memcpy(old, (uint8_t *)&word + within, len);
	memcpy((uint8_t *)&word + within, bytes, len);
	return ptrace(PTRACE_POKETEXT, tid, address - within, word) == 0;
}

static bool write_trap(pid_t tid, uint64_t address, uint8_t *old)
{
	const struct arch_kernel *kernel = arch_host()->kernel;
	return thread_write(tid, address, kernel->breakpoint, kernel->breakpoint_size, old);
}

static bool write_replaced(pid_t tid, const struct breakpoint *breakpoint)
{
	return thread_write(tid, breakpoint->address, breakpoint->replaced,
			    arch_host()->kernel->breakpoint_size, NULL);
}

struct breakpoint *breakpoints_find(const struct breakpoints *set, uint64_t address)
{
	vec_each (breakpoint, set)
		if (breakpoint->address == address)
			return breakpoint;
	return NULL;
}

bool breakpoints_add(struct breakpoints *set, pid_t tid, struct breakpoint wanted)
{
	if (breakpoints_find(set, wanted.address))
		return true;
	wanted.armed = write_trap(tid, wanted.address, wanted.replaced);
	if (wanted.armed)
		vec_push(set, wanted);
	return wanted.armed;
}

void breakpoints_disarm(struct breakpoints *set, pid_t tid)
{
	vec_each (breakpoint, set)
		if (breakpoint->armed && write_replaced(tid, breakpoint))
			breakpoint->armed = false;
}

void breakpoints_forget(struct breakpoints *set, uint64_t start, uint64_t end)
{
	size_t kept = 0;
	vec_each (breakpoint, set)
		if (breakpoint->address < start || breakpoint->address >= end)
			set->items[kept++] = *breakpoint;
	set->len = kept;
}

uint64_t breakpoints_behind(const struct breakpoints *set, pid_t tid)
{
	uint64_t address = set->len ? read_registers(tid).value[REGISTER_PC] -
					      arch_host()->kernel->breakpoint_advance
				    : 0;
	return breakpoints_find(set, address) ? address : 0;
}

void breakpoint_rewind(pid_t tid, uint64_t address)
{
	arch_host()->kernel->set_pc(tid, address);
}

bool breakpoint_step_over(const struct breakpoint *breakpoint, pid_t tid, int *status)
{
	// A handler that ran now would come back to the breakpoint, and report it a second time.
	uint64_t own_mask = 0;
	uint64_t only_trap = ~(UINT64_C(1) << (SIGTRAP - 1));
	ptrace(PTRACE_GETSIGMASK, tid, sizeof(own_mask), &own_mask);
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(only_trap), &only_trap);
	write_replaced(tid, breakpoint);

	const int trapped = W_STOPCODE(SIGTRAP);
	const int interrupted = trapped | PTRACE_EVENT_STOP << 16; // left over from an earlier hold
	do {
		*status = trapped;
		if (ptrace(PTRACE_SINGLESTEP, tid, NULL, 0) == 0)
			TEMP_FAILURE_RETRY(waitpid(tid, status, __WALL));
	} while (*status == interrupted);

	write_trap(tid, breakpoint->address, NULL);
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(own_mask), &own_mask);
	return *status == trapped;
}
