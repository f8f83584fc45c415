// The registers of one frame of a stack, for any CPU. The four that unwinding needs have the same
// number on every CPU, so general code can ask for REGISTER_SP without knowing what it is called.
// A CPU numbers its other general registers from REGISTER_OTHERS on, and its table in
// arch/frames.h maps DWARF's numbers to these.
//
// All of these structs are plain values, and zero is a frame of which nothing is known.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	REGISTER_PC,
	REGISTER_SP,
	REGISTER_FP,   // the frame pointer, whether or not the code uses it as one
	REGISTER_LINK, // where a call leaves the return address; unused if calls push it
	REGISTER_OTHERS,
	REGISTERS_MAX = 34,
	REGISTER_NONE = UINT8_MAX,
};

// A set of registers has a bit for each.
#define REGISTER_BIT(number) (UINT64_C(1) << (number))
// Those that lead from one frame to the next.
#define REGISTERS_OF_FRAME (REGISTER_BIT(REGISTER_OTHERS) - 1)

struct registers {
	uint64_t value[REGISTERS_MAX];
	uint64_t valid; // the set of those whose value is known
};

static inline bool registers_have(const struct registers *registers, uint64_t number)
{
	return number < REGISTERS_MAX && (registers->valid >> number & 1);
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->value[number] = value;
	registers->valid |= REGISTER_BIT(number);
}

static inline void registers_forget(struct registers *registers, unsigned number)
{
	registers->valid &= ~REGISTER_BIT(number);
}

// One frame, as the unwinder reaches it.
struct frame_state {
	struct registers registers; // the pc and the stack pointer are always valid
	// The pc is a return address, so the call ends there. False for the innermost frame, and
	// for one that a signal interrupted.
	bool after_call;
};

static inline uint64_t frame_pc(const struct frame_state *frame)
{
	return frame->registers.value[REGISTER_PC];
}

static inline uint64_t frame_sp(const struct frame_state *frame)
{
	return frame->registers.value[REGISTER_SP];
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
	// Only from leave_runtime_function(): the frame is now that which an exception interrupted.
	STEP_INTERRUPTED,
};
