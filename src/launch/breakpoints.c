#include "launch/breakpoints.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static struct user_regs_struct read_registers(pid_t tid)
{
	struct user_regs_struct registers = {.orig_rax = UINT64_MAX};
	ptrace(PTRACE_GETREGS, tid, NULL, &registers);
	return registers;
}

void thread_read_call(pid_t tid, struct launch_stop *stop)
{
	struct user_regs_struct r = read_registers(tid);
	const uint64_t in_order[LAUNCH_ARGUMENT_COUNT] = {r.rdi, r.rsi, r.rdx, r.rcx, r.r8, r.r9};
	memcpy(stop->arguments, in_order, sizeof(in_order));
	stop->return_address = (uint64_t)ptrace(PTRACE_PEEKDATA, tid, r.rsp, NULL);
}

bool thread_write_byte(pid_t tid, uint64_t address, uint8_t value, uint8_t *old)
{
	// An aligned word never reaches into the next page.
	uint64_t within = address % sizeof(long);
	errno = 0;
	long word = ptrace(PTRACE_PEEKTEXT, tid, address - within, NULL);
	if (errno)
		return false;
	uint8_t *bytes = (uint8_t *)&word;
	if (old)
		*old = bytes[within];
	bytes[within] = value;
	return ptrace(PTRACE_POKETEXT, tid, address - within, word) == 0;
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
	wanted.armed = thread_write_byte(tid, wanted.address, BREAKPOINT_BYTE, &wanted.replaced);
	if (wanted.armed)
		vec_push(set, wanted);
	return wanted.armed;
}

void breakpoints_disarm(struct breakpoints *set, pid_t tid)
{
	vec_each (breakpoint, set)
		if (breakpoint->armed &&
		    thread_write_byte(tid, breakpoint->address, breakpoint->replaced, NULL))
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
	uint64_t address = set->len ? read_registers(tid).rip - 1 : 0;
	return breakpoints_find(set, address) ? address : 0;
}

void breakpoint_rewind(pid_t tid, uint64_t address)
{
	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rip), address);
}

bool breakpoint_step_over(const struct breakpoint *breakpoint, pid_t tid, int *status)
{
	// A handler that ran now would come back to the breakpoint, and report it a second time.
	uint64_t own_mask = 0;
	uint64_t only_trap = ~(UINT64_C(1) << (SIGTRAP - 1));
	ptrace(PTRACE_GETSIGMASK, tid, sizeof(own_mask), &own_mask);
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(only_trap), &only_trap);
	thread_write_byte(tid, breakpoint->address, breakpoint->replaced, NULL);

	const int trapped = W_STOPCODE(SIGTRAP);
	const int interrupted = trapped | PTRACE_EVENT_STOP << 16; // left over from an earlier hold
	do {
		*status = trapped;
		if (ptrace(PTRACE_SINGLESTEP, tid, NULL, 0) == 0)
			TEMP_FAILURE_RETRY(waitpid(tid, status, __WALL));
	} while (*status == interrupted);

	thread_write_byte(tid, breakpoint->address, BREAKPOINT_BYTE, NULL);
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(own_mask), &own_mask);
	return *status == trapped;
}
