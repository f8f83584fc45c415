// What a runtime's compiler means by its sequences of instructions. It needs no target, so that a
// pasted listing can be explained too.
#pragma once

#include "arch/x86/insn.h"
#include "base/strbuf.h"
#include "runtime/arguments.h"

// One instruction of a listing.
struct code_step {
	struct x86_insn insn;
	const char *name;		// of what it calls or loads, or NULL
	const struct code_step *target; // of a branch within the listing, or NULL
	const struct argument_registers *callee_arguments; // of a call; NULL if it is not known
	bool is_join; // may be reached from elsewhere than the step before
	const char *explanation;
};

// One step, with the code around it.
struct idiom_site {
	const struct code_step *first, *step, *end;
	bool lisp_names; // for registers in the explanation
};

struct runtime_idioms {
	const char *const *marks; // texts that only this runtime's listings hold; NULL-ended
	// Appends what the step is for, or nothing.
	void (*explain)(struct idiom_site site, struct strbuf *out);
	// The operand whose immediate or displacement is a number that the runtime hands out in the
	// order in which things are first used, so that it differs between runs; or NULL.
	const struct x86_operand *(*find_id)(struct idiom_site site);
	const char
		*counter_helper; // part of the name of one that changes only a counter in the frame
	int32_t delegate_entry;	 // the offset in a delegate that code calls through; 0 if none does
};

// A helper whose name holds `part`, in any case. A list ends with a NULL part.
struct idiom_helper {
	const char *part, *meaning;
};

// The same code, `distance` steps on or back. Beyond its ends, and at the target of what is no
// branch, is a step that matches nothing.
struct idiom_site idiom_move(struct idiom_site site, int distance);
struct idiom_site idiom_follow(struct idiom_site site);

static inline const struct x86_insn *idiom_insn(struct idiom_site site, int distance)
{
	return &idiom_move(site, distance).step->insn;
}

// The meaning of the helper that the step calls or jumps to, or NULL.
const char *idiom_helper_called(struct idiom_site site, const struct idiom_helper *helpers);
// The same for the first call within a few steps from here, if no branch comes before it.
const char *idiom_helper_ahead(struct idiom_site site, const struct idiom_helper *helpers);

// The nearest earlier step that writes `reg`, if one is close by with no join between.
struct idiom_site idiom_writer(struct idiom_site site, ZydisRegister reg);

// Whether it is that instruction, with operands of those kinds.
bool idiom_is(const struct x86_insn *insn, ZydisMnemonic mnemonic, enum x86_operand_kind first,
	      enum x86_operand_kind second);
// The same, where the second operand is that immediate.
bool idiom_is_with(const struct x86_insn *insn, ZydisMnemonic mnemonic, enum x86_operand_kind first,
		   int64_t value);
// Whether the operand is [register + offset].
bool idiom_is_field(const struct x86_operand *operand, int64_t offset);
// Whether what the step leaves in the flags is not tested.
bool idiom_ignores_flags(struct idiom_site site);
