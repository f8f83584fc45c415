// Stacks say what each thread of a program is doing: its state, and its frames with their names and
// lines. A call that was inlined has a frame of its own.
//
// The results are plain data, so a snapshot can keep them. The caller owns the struct stacks, but
// its methods and most of its texts are the program's, so it must not outlive that.
#pragma once

#include "program/program.h"
#include "runtime/stack.h"

// How the unwinder came to a frame.
enum frame_origin {
	ORIGIN_REGISTERS, // the innermost
	ORIGIN_UNWIND_DATA,
	ORIGIN_SIGNAL,	      // a signal interrupted it
	ORIGIN_TRANSITION,    // from a runtime's record: frames before it may be missing
	ORIGIN_FRAME_POINTER, // its callee has no unwind data: a frame before it may be missing
	ORIGIN_STACK_TOP, // its callee has no unwind data, and a call's return address is on top
	ORIGIN_EPILOGUE,  // its callee has no unwind data, but its code shows what it pops
	ORIGIN_COUNT,
};

const char *frame_origin_name(enum frame_origin origin);
// NULL for VIA_NONE.
const char *frame_via_name(enum frame_via via);

struct stack_frame {
	uint64_t address, sp;
	uint64_t size;	     // with its return address; 0 if it is not known
	uint64_t transition; // the address of the transition record that it holds, or 0
	enum code_kind kind;
	enum frame_via via;
	enum frame_origin origin;
	bool after_call;		      // `address` is a return address: look up address - 1
	struct program_method *method;	      // NULL for native code and for stubs
	const struct source_frame *expansion; // from its runtime, until the frame is named

	// The rest is left zero by live_unwind(). Texts are NULL where they are not known.
	const char *name, *module, *file;
	uint32_t line;
	uint64_t offset; // of `address` into what is named, or else into the module
	bool inlined;	 // into the next frame, whose address and sp it shares
};

struct stack_frames {
	VEC_OF(struct stack_frame); // innermost first
};

struct thread_stack {
	pid_t tid;
	const char *name;	 // NULL if it is not known, as are the next two
	const char *state;	 // "running", "sleeping", "uninterruptible", "stopped", "exited"
	const char *syscall;	 // that it is in: "futex"
	bool waiting;		 // for something other than a CPU; a snapshot does not keep this
	bool complete;		 // unwinding reached the thread's start
	const char *stop_reason; // why it did not
	uint64_t pause_ns;	 // 0 if it was read without a pause
	struct stack_frames frames;
};

// Zero is empty.
struct stacks {
	VEC_OF(struct thread_stack); // a crashed thread first, the rest by id
	uint64_t longest_pause_ns;
	pid_t crashed_tid; // 0 if there was no crash
	struct fault fault;
	struct arena texts; // for those that the program does not keep
};

// Fills the empty `out` with every thread, or with one unless `only_tid` is 0. A thread that cannot
// be unwound to its start is no error.
struct error *program_stacks(struct program *program, pid_t only_tid, struct stacks *out);
void stacks_deinit(struct stacks *stacks);
