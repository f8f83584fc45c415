// The cause of a sample is what its time was spent on, and which of the program's own methods asked
// for that. Both come from its stack, read from the innermost frame out to the first that is the
// program's own.
//
// A service of the runtime (gc, jit, exception, lock) includes all that it calls, in the kernel
// too. Any other sample gets the category of the place where it was taken.
#pragma once

#include "program/categories.h"
#include "program/samples.h"

#define NO_CULPRIT UINT32_MAX

struct cause {
	enum category category; // never CATEGORY_NONE
	const char *activity;	// as in a struct category_rule
	uint32_t culprit;	// the depth of the innermost frame in own code, or NO_CULPRIT
};

// What a frame says by itself.
struct frame_role {
	bool is_own;
	struct category_rule rule, callee_rule;
};

// It borrows the samples.
struct causes {
	const struct samples *samples;
	struct frame_role *frames; // one for each of theirs
	enum category *threads;	   // likewise
};

void causes_init(struct causes *causes, struct program *program, const struct samples *samples);
void causes_deinit(struct causes *causes);
struct cause cause_of(const struct causes *causes, const struct sample_stack *stack);
