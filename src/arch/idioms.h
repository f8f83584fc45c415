// An idiom is a sequence of instructions that a runtime's compiler uses for one purpose, such as a
// bounds check. A runtime has a table of them for each CPU. The table needs no target, so that a
// pasted listing can be explained too.
//
// Code is given as an array of steps. The caller owns it, and all that its steps point to.
#pragma once

#include "arch/convention.h"
#include "arch/isa.h"

// One instruction of a listing.
struct code_step {
	struct insn insn;
	const char *name;		// of what it calls or loads, or NULL
	const struct code_step *target; // of a branch within the listing, or NULL
	const struct argument_registers *callee_arguments; // of a call; NULL if it is not known
	bool is_join; // may be reached from elsewhere than the step before
	const char *explanation;
};

// One step, with the code around it.
struct idiom_site {
	const struct code_step *first, *step, *end;
	const struct syntax *syntax; // for the names of registers; NULL where nothing is explained
};

struct runtime_idioms {
	const char *const *marks; // texts that only this runtime's listings hold; NULL-ended
	// Appends what the step is for, or nothing.
	void (*explain)(struct idiom_site site, struct strbuf *out);
	// The operand whose immediate or displacement is a number that the runtime hands out in the
	// order in which things are first used, so that it differs between runs; or NULL.
	const struct insn_operand *(*find_id)(struct idiom_site site);
	// Part of the name of a helper that gets the address of a counter in the frame, and changes
	// nothing else there; or NULL.
	const char *counter_helper;
	int32_t delegate_entry; // the offset in a delegate that code calls through; 0 if none does
	const struct calling_convention *convention; // NULL if it follows the system's
	// A call of an interface's method has a record of that method in this general register. The
	// record's name is the method's after this prefix, which is NULL if there is no such rule.
	int interface_register;
	const char *interface_prefix;
	// Whether two or more loads in a row, at these offsets from an object, give its type or one
	// of its parents. May be NULL.
	bool (*loads_type)(const int64_t *offsets, size_t count);
	// Even in optimised code, an argument that is stored at the entry goes to a slot of its
	// own.
	bool gives_arguments_slots;
};

// A helper whose name holds `part`, in any case. A list ends with a NULL part.
struct idiom_helper {
	const char *part, *meaning;
};

// The same code, `distance` steps on or back. Beyond its ends, and at the target of what is no
// branch, is a step that matches nothing.
struct idiom_site idiom_move(struct idiom_site site, int distance);
struct idiom_site idiom_follow(struct idiom_site site);

// The meaning of the helper that the step calls or jumps to, or NULL.
const char *idiom_helper_called(struct idiom_site site, const struct idiom_helper *helpers);
// The same for the first call within a few steps from here, if no branch comes before it.
const char *idiom_helper_ahead(struct idiom_site site, const struct idiom_helper *helpers);
