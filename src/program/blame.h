// These look closer at one method of a profile (program/shares.h): why and where it caused its
// samples, and what it was called by and called. Results borrow from the shares.
#pragma once

#include "program/shares.h"

// One thing that a method's caused samples were spent on, outside its own instructions.
struct reason {
	const char *activity; // "allocating", "waiting"; NULL for ordinary work in `callee`
	const char *callee;   // NULL for a service of the runtime, or if it has no name
	uint64_t samples;
};

struct blame {
	VEC(struct reason) reasons; // the most samples first
	// The version of the method that has caused the most, or NULL, and its samples by the
	// offset of an instruction's first byte, or of a call's last.
	struct program_method *method;
	struct map offsets;
	// The line that has caused the most, in all versions. `file` is NULL if it is not known.
	const struct source_file *file;
	uint32_t line;
	struct arena texts;
};

// `share` is the program's own, or shares->unblamed. Fills the empty `out`.
void blame_explain(const struct shares *shares, const struct share *share, struct blame *out);
// The samples that the instruction of `length` bytes at `offset` in blame->method has caused.
uint64_t blame_samples_at(const struct blame *blame, uint32_t offset, uint32_t length);
void blame_deinit(struct blame *blame);

struct neighbour {
	const struct share *share;
	uint64_t samples; // that have this call, counted once however often they have it
};

struct neighbours {
	VEC_OF(struct neighbour); // the most samples first
};

struct calls {
	struct neighbours callers, callees;
	uint64_t categories[CATEGORY_COUNT]; // of the method's `total`
};

// Fills the empty `out`.
void calls_of_share(const struct shares *shares, const struct share *share, struct calls *out);
void calls_deinit(struct calls *calls);
