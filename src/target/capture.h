// One thread at one moment: its registers and a copy of its stack. Stacks are walked from this,
// after the thread has run on, and never from the live stack.
#pragma once

#include "target/target.h"

// In DWARF's numbering for x86-64.
enum cpu_register {
	CPU_RAX,
	CPU_RDX,
	CPU_RCX,
	CPU_RBX,
	CPU_RSI,
	CPU_RDI,
	CPU_RBP,
	CPU_RSP,
	CPU_R8,
	CPU_R9,
	CPU_R10,
	CPU_R11,
	CPU_R12,
	CPU_R13,
	CPU_R14,
	CPU_R15,
	CPU_RIP,
	CPU_REGISTER_COUNT,
};

// What a function keeps for its caller, in the System V ABI.
enum {
	CPU_CALLEE_SAVED = 1 << CPU_RBX | 1 << CPU_RBP | 1 << CPU_R12 | 1 << CPU_R13 |
			   1 << CPU_R14 | 1 << CPU_R15,
};

struct registers {
	uint64_t value[CPU_REGISTER_COUNT];
	uint32_t valid; // a bit for each register whose value is known
};

static inline bool registers_have(const struct registers *registers, uint64_t number)
{
	return number < CPU_REGISTER_COUNT && (registers->valid >> number & 1);
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->value[number] = value;
	registers->valid |= 1U << number;
}

static inline void registers_forget(struct registers *registers, unsigned number)
{
	registers->valid &= ~(1U << number);
}

struct stack_copy {
	uint64_t address;
	uint8_t *data; // not owned
	size_t len;
};

enum { CAPTURE_STACKS_MAX = 4 };

// A perf sample fills `tid`, `registers` and `stacks[0]`, and leaves the rest zero.
struct capture {
	pid_t tid, inner_tid; // the second as the target's own pid namespace has it
	struct registers registers;
	uint64_t thread_pointer; // fs_base; 0 if it is not known
	// More than one where the thread has switched stacks, as for a signal handler.
	struct stack_copy stacks[CAPTURE_STACKS_MAX];
	// Set only while the thread is known not to run: what was not copied is then read here.
	struct target *still;
	uint64_t missed; // the address of the last read that failed
};

bool capture_read(struct capture *capture, uint64_t address, void *out, size_t len);

static inline bool capture_u64(struct capture *capture, uint64_t address, uint64_t *ret)
{
	return capture_read(capture, address, ret, sizeof(*ret));
}

// A place in a walk.
struct frame_state {
	struct registers registers; // rip and rsp are always valid
	// rip is a return address, so the call is at rip - 1. False for the innermost frame, and
	// for one that a signal interrupted.
	bool after_call;
};

static inline uint64_t frame_pc(const struct frame_state *frame)
{
	return frame->registers.value[CPU_RIP];
}

static inline uint64_t frame_sp(const struct frame_state *frame)
{
	return frame->registers.value[CPU_RSP];
}

// An address inside the instruction that the frame is executing.
static inline uint64_t frame_lookup_pc(const struct frame_state *frame)
{
	return frame_pc(frame) - frame->after_call;
}

// The outcome of stepping from a frame to its caller.
enum step {
	STEP_DONE,
	STEP_OUTERMOST,	  // the unwind data says that there is no caller
	STEP_NO_DATA,	  // nothing describes this code
	STEP_BAD_DATA,	  // its unwind data cannot be read or understood
	STEP_NO_REGISTER, // it needs a register whose value is not known
	STEP_NO_MEMORY,	  // it needs stack that was not captured
};

// Steps a frame whose return address is at `slot`, and which has changed no callee-saved register.
enum step frame_return_through(struct capture *capture, const struct frame_state *frame,
			       uint64_t slot, struct frame_state *caller);
