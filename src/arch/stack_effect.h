// This simulates what code does to the stack. A CPU describes each instruction as a few simple
// operations on registers, and a stack machine runs those. For example, x86's `push rbp` is
//
//	sp = sp - 8; [sp] = fp
//
// The unwinder and the runtimes run it on a frame's real registers, to find out how the frame will
// return. Lint runs it from a function's entry, with no values, to find out what the frame is like.
// Both structs are plain values that own nothing.
#pragma once

#include "arch/frames.h"
#include "arch/insn.h"

enum { STACK_OPS_MAX = 4, STACK_SAVES_MAX = 4 };

enum stack_op_kind {
	STACK_SET,	// to = from + offset; just the offset if `from` is REGISTER_NONE
	STACK_ADD,	// to += from
	STACK_SUBTRACT, // to -= from
	STACK_LOAD,	// to = the word at from + offset; only for a pop from the stack
	STACK_STORE,	// the word at to + offset = from, which may be REGISTER_NONE
};

struct stack_op {
	uint8_t kind; // enum stack_op_kind
	uint8_t to, from;
	int64_t offset;
};

// Of an unknown instruction only `length` and `writes` are set. The latter then has the stack
// pointer if the instruction's form shows that it pushes or pops.
struct stack_effect {
	uint8_t length; // 0 if the bytes are no instruction
	enum insn_flow flow;
	bool has_target; // it is a direct call or jump
	uint64_t target;
	// The set of registers that it writes, apart from what a call or a return does to the stack
	// pointer. Those for which there is no op lose their values.
	uint64_t writes;
	bool moves_sp_by_register; // another register is an operand, as in `sub rsp, rax`
	uint8_t op_count;
	struct stack_op ops[STACK_OPS_MAX]; // in order
};

static inline bool stack_effect_writes(const struct stack_effect *effect, unsigned number)
{
	return effect->writes & REGISTER_BIT(number);
}

enum held_kind {
	HELD_UNKNOWN,
	HELD_CALLERS, // the frame pointer or the link register as it was at the start
	HELD_NUMBER,
	HELD_STACK, // the stack pointer of the start, plus `value`
};

// What is known of a register or a word.
struct held {
	enum held_kind kind;
	int64_t value; // for HELD_CALLERS, the register's number
};

static inline bool held_equal(struct held a, struct held b)
{
	return a.kind == b.kind && a.value == b.value;
}

// A valid register holds a plain number, unless it is in one of the two sets.
struct held_registers {
	struct registers registers;
	uint64_t on_stack, callers;
};

struct held held_in(const struct held_registers *held, unsigned number);
void held_set(struct held_registers *held, unsigned number, struct held value);

struct stack_machine {
	struct held_registers held;
	// The words in which the frame pointer or the link register was stored last, oldest first.
	struct stack_save {
		struct held address, value;
	} saves[STACK_SAVES_MAX];
	size_t save_count;
	// Where pops read what was there before the start: from `floor` up. It may be left zero.
	struct memory_view stack;
	uint64_t floor;
	unsigned word_size;
};

// Starts at a function's entry: the stack pointer is HELD_STACK and the others are not known.
void stack_machine_init_at_entry(struct stack_machine *machine, const struct arch *arch);
// Starts with a frame's values of the registers in `wanted`.
void stack_machine_init_at_frame(struct stack_machine *machine, const struct arch *arch,
				 const struct frame_state *frame, uint64_t wanted,
				 struct memory_view stack);
// A call is taken to have returned, and to have kept only the stack and frame pointers, since a
// JIT's own convention may keep no others. A return is not carried out.
void stack_machine_run(struct stack_machine *machine, const struct stack_effect *effect);
