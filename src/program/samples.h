// Samples are a profile as plain data. Each distinct stack is stored once, with how often it was
// seen, so a profile grows with the variety of stacks and not with time. The program owns its
// samples (program_samples()), and the samples own their texts.
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "runtime/method.h"

#define SAMPLE_NO_METHOD UINT32_MAX

struct sample_frame {
	uint64_t address; // where the thread was; in a caller, the return address
	// A program_method's id: freed code and native functions have one too. The id tells code
	// apart that had the same address at different times.
	uint32_t method;
	uint32_t offset; // of `address` in that method
	enum code_kind kind;
	const char *name, *module; // NULL if not known
	// Into the next frame, from which it differs only in its name and module.
	bool inlined;
};

struct sample_thread {
	pid_t tid;
	const char *name; // "" if not known
};

struct sample_stack {
	uint32_t thread;	// index into `threads`
	uint32_t depth;		// at least 1
	const uint32_t *frames; // indexes into `frames`, innermost first
	bool complete;		// unwinding reached the thread's start
	bool waiting;		// the thread was not running (--wall)
	uint64_t count;
};

// Zero is empty. Add to the lists only through the functions below.
struct samples {
	uint32_t rate_hz;
	uint64_t duration_ns;
	uint64_t started_at_ns; // since 1970
	bool wall;		// waiting threads were sampled too
	bool by_pausing;	// taken by brief pauses, not by perf events
	uint64_t lost;		// taken by the kernel, but never read; not part of `total`
	uint64_t total;		// the sum of the stacks' counts

	VEC(struct sample_frame) frames;
	VEC(struct sample_thread) threads;
	VEC(struct sample_stack) stacks;

	struct bytemap texts, frame_index, stack_index;
	struct map thread_index, self_counts;
	struct arena stack_frames;
};

// These two copy their texts, and give the index, which is the old one for an equal entry.
uint32_t samples_add_frame(struct samples *samples, struct sample_frame frame);
uint32_t samples_add_thread(struct samples *samples, struct sample_thread thread);
// Copies the stack, or adds its count to an equal one. Its indexes must be valid.
void samples_add_stack(struct samples *samples, struct sample_stack stack);
void samples_deinit(struct samples *samples);

// How many samples found a thread at the instruction that starts at `offset` in that method.
uint64_t samples_at(const struct samples *samples, uint32_t method, uint32_t offset);
// The same for all of its instructions.
uint64_t samples_in(const struct samples *samples, uint32_t method);

// The frames of one name, kind and module: all versions of a method count as one.
struct sample_share {
	const char *name, *module; // NULL if not known
	enum code_kind kind;
	uint64_t self;	// samples in which it was the innermost frame
	uint64_t total; // samples that had it anywhere, counted once however deep it recursed
	uint32_t hottest_method; // the version with the most `self`, or SAMPLE_NO_METHOD
};

struct sample_shares {
	VEC_OF(struct sample_share);
};

// Fills the empty `out`, most `self` first.
void samples_share_out(const struct samples *samples, struct sample_shares *out);
