// Stacks say what each thread of a program is doing: its state, and its frames with their names and
// lines. A call that was inlined has a frame of its own.
//
// The results are plain data, so a snapshot can keep them. The caller owns the struct stacks, but
// its methods and most of its texts are the program's, so it must not outlive that.
#pragma once

#include "base/map.h"
#include "program/program.h"
#include "runtime/threads.h"

// How the unwinder came to a frame.
enum frame_origin {
	ORIGIN_REGISTERS, // the innermost
	ORIGIN_UNWIND_DATA,
	ORIGIN_SIGNAL,	      // a signal interrupted it
	ORIGIN_TRANSITION,    // from a runtime's record: frames before it may be missing
	ORIGIN_FRAME_POINTER, // its callee has no unwind data: a frame before it may be missing
	ORIGIN_STACK_TOP, // its callee has no unwind data, and a call's return address is on top
	ORIGIN_EPILOGUE,  // its callee has no unwind data, but its code shows what it pops
	ORIGIN_LINK_REGISTER, // its callee has no unwind data, and has made no frame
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
	const struct frame_variables *variables; // program/frame_variables.h; may be NULL

	// The rest is left zero by live_unwind(). Texts are NULL where they are not known.
	const char *name, *module, *file;
	uint32_t line;
	uint64_t offset; // of `address` into what is named, or else into the module
	bool inlined;	 // into the next frame, whose address and sp it shares
	bool is_system;	 // its module is known to be the system's, whatever its name
	bool is_own;	 // it is the program's own code, and not the framework's or the system's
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
	struct thread_facts facts; // with the owner's id as `tid` has it
	const char *library_call;  // see stacks_keep_own_frames()
	bool is_deadlocked;	   // see program/hangs.h
};

// Zero is empty.
struct stacks {
	VEC_OF(struct thread_stack); // a crashed thread first, the rest by id
	// Where one thread was asked for: the one that it waits for, and so on.
	VEC(struct thread_stack) awaited;
	uint64_t longest_pause_ns;
	pid_t crashed_tid; // 0 if there was no crash
	bool has_only_own_frames;
	bool with_variables;   // set by the caller of program_stacks()
	const char *only_name; // likewise: a name or a glob that chooses the threads, or NULL
	struct fault fault;
	struct arena texts; // for those that the program does not keep
};

// Fills the empty `out` with every thread, or with one unless `only_tid` is 0. A thread that cannot
// be unwound to its start is no error.
struct error *program_stacks(struct program *program, pid_t only_tid, struct stacks *out);
// Among the awaited ones too. NULL if there is no such thread.
struct thread_stack *stacks_find(const struct stacks *stacks, pid_t tid);
// Drops all frames but the program's own. `library_call` then names the framework's method or the
// system's function that the innermost of them has called, unless its wait tells that.
void stacks_keep_own_frames(struct stacks *stacks);
void stacks_deinit(struct stacks *stacks);

// The innermost frame of the program's own code, or NULL.
const struct stack_frame *stack_own_frame(const struct thread_stack *stack);

enum crash_cause { CRASH_SIGNAL, CRASH_EXCEPTION, CRASH_FAIL_FAST, CRASH_STACK_OVERFLOW };

// `crashed` may be NULL.
enum crash_cause crash_cause_of(const struct thread_stack *crashed);
const char *crash_cause_name(enum crash_cause cause);

// A number that frames share if they are at the same line of the same method, in whatever tier.
// Without a line, they must be at the same address.
uint64_t frame_place(const struct stack_frame *frame);

struct frame_count {
	const struct stack_frame *frame;
	size_t count, order;
};

// How often each place occurs among some frames, which it borrows. Zero is empty.
struct frame_tally {
	VEC_OF(struct frame_count);
	struct map by_place;
};

void frame_tally_add(struct frame_tally *tally, const struct stack_frame *frame);
// The most frequent first. Nothing can be added afterwards.
void frame_tally_sort(struct frame_tally *tally);
void frame_tally_deinit(struct frame_tally *tally);
