// A capture is one thread at one instant: its registers and a copy of its stack. A paused thread, a
// core's thread and a perf sample all give one. Stacks are unwound from it after the thread has run
// on, and never from the live stack.
//
// A capture owns nothing. Its copies belong to the struct thread or the perf sample it came from.
#pragma once

#include "arch/frames.h"
#include "target/target.h"

struct stack_copy {
	uint64_t address;
	uint8_t *data;
	size_t len;
};

enum { CAPTURE_STACKS_MAX = 4 };

// A perf sample fills `arch`, `tid`, `registers` and `stacks[0]`, and leaves the rest zero.
struct capture {
	const struct arch *arch;
	pid_t tid, inner_tid; // the second as the target's own pid namespace has it
	struct registers registers;
	uint64_t thread_pointer; // 0 if it is not known
	// More than one where the thread has switched stacks, as for a signal handler.
	struct stack_copy stacks[CAPTURE_STACKS_MAX];
	// Set only while the thread is known not to run: what was not copied is then read here.
	struct target *still;
	bool is_made_up; // its words only mark their places, to learn the rules of a frame
	uint64_t missed; // the address of the last read that failed
};

bool capture_read(struct capture *capture, uint64_t address, void *out, size_t len);

static inline bool capture_u64(struct capture *capture, uint64_t address, uint64_t *ret)
{
	return capture_read(capture, address, ret, sizeof(*ret));
}

// A word is as large as a pointer of the capture's CPU.
static inline bool capture_word(struct capture *capture, uint64_t address, uint64_t *ret)
{
	*ret = 0;
	return capture_read(capture, address, ret, capture->arch->word_size);
}

// A 64-bit kernel reports all of its registers, and their upper halves, for 32-bit code too.
void capture_narrow_registers(struct capture *capture);
struct memory_view capture_view(struct capture *capture);

// These step from a frame to its caller. `caller` may be `frame`, and is not valid after a failure.

// For a frame whose return address is at `slot`, and which has changed no callee-saved register.
enum step frame_return_through(struct capture *capture, const struct frame_state *frame,
			       uint64_t slot, struct frame_state *caller);
// For a frame that is as a call leaves it, or as a return instruction finds it.
enum step frame_return(struct capture *capture, const struct frame_state *frame,
		       struct frame_state *caller);
// By Windows unwind data. `function` covers frame_lookup_pc(), and counts from `base`.
enum step frame_step_runtime_function(struct target *target, uint64_t base,
				      struct runtime_function function, struct capture *capture,
				      const struct frame_state *frame, struct frame_state *caller);

// What the instruction at `address` does to the stack. False if it is unreadable or unknown.
bool target_stack_effect(struct target *target, uint64_t address, struct stack_effect *ret);
