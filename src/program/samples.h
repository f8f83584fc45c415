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
	uint64_t function;	   // where a nameless function starts in its module; 0 if not known
	// What the instruction before `address` calls, if that has led out of the runtime's
	// methods. A stripped runtime's code is known by nothing else. NULL if not known.
	const char *calls;
	bool faults; // the runtime was seen to turn a fault at `address` into an exception
	// Into the next frame, from which it differs only in its name and module.
	bool inlined;
};

// Whether a runtime has compiled the code, so that it has a name even if the runtime is stripped.
static inline bool sample_frame_is_managed(const struct sample_frame *frame)
{
	return frame->kind == KIND_JIT || frame->kind == KIND_PRECOMPILED ||
	       frame->kind == KIND_WRAPPER || frame->kind == KIND_INTERPRETED;
}

struct sample_thread {
	pid_t tid;
	const char *name; // "" if not known
	uint64_t wakeups; // how often it was seen to have stopped waiting, with `wall`
	enum thread_standing { THREAD_COUNTED, THREAD_IDLE, THREAD_NOT_CHOSEN } standing;
};

struct sample_stack {
	uint32_t thread;	// index into `threads`
	uint32_t depth;		// at least 1
	const uint32_t *frames; // indexes into `frames`, innermost first
	bool complete;		// unwinding reached the thread's start
	bool waiting;		// the thread was not running (--wall)
	bool in_kernel;		// it ran in the kernel, for its innermost frame
	uint64_t count;
};

struct sample_stacks {
	VEC_OF(struct sample_stack);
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
	struct sample_stacks stacks;
	struct sample_stacks set_aside; // counted nowhere, but a snapshot keeps them

	struct bytemap texts, frame_index, stack_index;
	struct map thread_index, self_counts;
	struct arena stack_frames;
};

// These two copy their texts, and give the index, which is the old one for an equal entry.
uint32_t samples_add_frame(struct samples *samples, struct sample_frame frame);
uint32_t samples_add_thread(struct samples *samples, struct sample_thread thread);
// Copies the stack, or adds its count to an equal one. Its indexes must be valid.
void samples_add_stack(struct samples *samples, struct sample_stack stack);
// Sets aside the stacks of all threads that are not THREAD_COUNTED. No stack may be added after it.
void samples_set_aside(struct samples *samples);
void samples_deinit(struct samples *samples);

static inline const struct sample_frame *
sample_frame_at(const struct samples *samples, const struct sample_stack *stack, uint32_t depth)
{
	return &samples->frames.items[stack->frames[depth]];
}

// How many samples found a thread at the instruction that starts at `offset` in that method.
uint64_t samples_at(const struct samples *samples, uint32_t method, uint32_t offset);
// The same for all of its instructions.
uint64_t samples_in(const struct samples *samples, uint32_t method);
