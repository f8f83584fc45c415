// What a function's machine code does to the stack, found by following it from its entry. It is the
// truth against which unwind data and frame bases are checked.
//
// Places on the stack count from the stack pointer of the entry. A struct stack_use owns `points`.
#pragma once

#include "arch/stack_effect.h"
#include "base/vec.h"

enum { STACK_USE_CODE_MAX = 1 << 20 };

// The state before one instruction.
struct stack_point {
	uint64_t address, next;
	bool is_call;
	struct held sp, fp;
	struct held saved_fp, saved_return; // where the caller's frame pointer and pc are stored
};

// Zero stands for code that is not known.
struct stack_use {
	// By address: the calls, where a backtrace crosses the frame. In a function that makes
	// none, the instructions at which its frame is whole.
	VEC(struct stack_point) points;
	uint64_t end; // of the last instruction that is known to run
	bool returns; // with the stack as it found it, so it is entered by a call
	enum known_prologue prologue;
	// With a link register, a frame record may be anywhere in its frame, and gdb follows the
	// prologue to find it. That leaves the stack pointer at `prologue_sp`.
	bool has_link_register;
	struct held prologue_sp;
	int word_size;
	bool moves_sp_by_register; // which a scan of the prologue cannot follow
};

void stack_use_trace(const struct arch *arch, struct bytes code, uint64_t address,
		     struct stack_use *ret);
// Whether a debugger can step out at `point` with no unwind data.
bool stack_use_gdb_can_guess(const struct stack_use *use, const struct stack_point *point);
bool stack_use_lldb_can_guess(const struct stack_use *use, const struct stack_point *point);

static inline bool held_is_stack(struct held held, int64_t offset)
{
	return held.kind == HELD_STACK && held.value == offset;
}
