// Breakpoints in a process that we trace. A set remembers the bytes that each one replaced, so that
// they can be put back. `tid` is any thread of the process that is in a ptrace stop.
#pragma once

#include "arch/kernel.h"
#include "runtime/launch.h"

struct breakpoint {
	uint64_t address;
	uint8_t replaced[BREAKPOINT_SIZE_MAX];
	bool armed; // one that was removed stays known, since a thread may have just hit it
	const struct runtime_ops *owner; // NULL for the loader's
	size_t function;		 // among the owner's stop_functions
};

struct breakpoints {
	VEC_OF(struct breakpoint);
};

// Does nothing if the address has one already.
bool breakpoints_add(struct breakpoints *set, pid_t tid, struct breakpoint wanted);
struct breakpoint *breakpoints_find(const struct breakpoints *set, uint64_t address);
void breakpoints_disarm(struct breakpoints *set, pid_t tid);
// For code that is no longer mapped.
void breakpoints_forget(struct breakpoints *set, uint64_t start, uint64_t end);

// The address of the breakpoint that the thread would have just run, or 0.
uint64_t breakpoints_behind(const struct breakpoints *set, pid_t tid);
// Moves the thread back onto the instruction that the breakpoint replaced.
void breakpoint_rewind(pid_t tid, uint64_t address);
// Runs that one instruction. False if something else stopped or ended the thread: `status` then
// holds what waitpid() said.
bool breakpoint_step_over(const struct breakpoint *breakpoint, pid_t tid, int *status);

// Fills in the arguments and the return address, at a function's first instruction.
void thread_read_call(pid_t tid, struct launch_stop *stop);
// The bytes lie within one aligned word. `old` may be NULL, or gets what they replace.
bool thread_write(pid_t tid, uint64_t address, const uint8_t *bytes, size_t len, uint8_t *old);
