// A profile's shares are its samples added up: by category, by method, and by the method of the
// program's own that caused them (program/causes.h).
//
//	struct shares shares;
//	shares_init(&shares, program, program_samples(program));
//	shares_sort(&shares, SORT_CAUSED);
//	vec_each (share, &shares.list)
//		use((*share)->name, (*share)->caused);
//	shares_deinit(&shares);
//
// They borrow the program and the samples, and own all else.
#pragma once

#include "program/causes.h"

// The frames of one name, kind and module: all versions of a method count as one. Nameless frames
// are told apart by their function and by what called it.
struct share {
	const char *name, *module; // NULL if not known
	enum code_kind kind;
	uint64_t function; // as in a struct sample_frame
	const char *under; // if it is nameless: the nearest name among its callers, or NULL
	bool is_own;

	uint64_t self;	// samples in which it was the innermost frame
	uint64_t total; // samples that had it anywhere, counted once however deep it recursed
	// Those of `self`, and for the program's own code also those of which it is the culprit.
	uint64_t caused;
	uint64_t caused_by_category[CATEGORY_COUNT];
	uint32_t hottest_method; // the version with the most `self`, or SAMPLE_NO_METHOD

	size_t number;	    // in the order in which they were met
	VEC(size_t) stacks; // the indexes of those that are in `total`
};

struct share_list {
	VEC_OF(struct share *);
};

struct shared_stack {
	struct cause cause;
	struct share **frames; // one for each of the stack's
};

struct shares {
	struct program *program;
	const struct samples *samples;
	uint64_t categories[CATEGORY_COUNT]; // these add up to the samples' total
	struct share unblamed;		     // has as `caused` the samples that have no culprit
	struct share_list list;
	struct shared_stack *stacks; // one for each of the samples'
	struct arena arena;
};

void shares_init(struct shares *shares, struct program *program, const struct samples *samples);
void shares_deinit(struct shares *shares);

enum share_order { SORT_SELF, SORT_TOTAL, SORT_CAUSED };

uint64_t share_count(const struct share *share, enum share_order order);
// Puts the most first.
void shares_sort(struct shares *shares, enum share_order order);
