// The unwinder steps from a capture's registers to the outermost frame, through native code, every
// runtime's code, and code that nothing describes. For each frame it asks the runtime that owns the
// code, then the module's unwind data, then the code itself (guess.c), and last the records that
// runtimes keep where a thread leaves managed code.
//
// A struct unwinder is used for one run, and borrows all that its first four fields point to.
#pragma once

#include "program/process/live.h"
#include "program/stacks.h"

enum { FRAMES_MAX = 1 << 19 }; // a stack of 8 MB cannot hold more

struct unwinder_transition {
	struct transition record;
	bool passed;
};

struct frame_states {
	VEC_OF(struct frame_state);
};

struct unwinder {
	struct live_program *live;
	struct capture *capture;
	const struct anchors *anchors; // one for each runtime; NULL for a sample
	struct stack_frames *frames;

	struct arena *expansions;    // for the answers of expand_frame(); NULL not to ask
	struct frame_states *states; // gets the registers of each frame; may be NULL

	bool complete;
	const char *stop_reason; // a fixed text about the last frame, unless `complete`
	bool ended_for_memory;	 // that is the reason, and the capture has the address
	bool lacked_registers;	 // a fuller capture could give a better walk
	uint64_t lacked_memory;	 // likewise: the first address that was missed, or 0
	bool was_overtaken;	 // its code changed after the capture, so a new one could too
	struct fault fault;	 // of the outermost signal frame that stands for one

	VEC(struct unwinder_transition) transitions;
};

// Replaces the frames. The fields before `complete` are set, and the rest zero.
void unwinder_run(struct unwinder *unwinder);

// The rest is what unwinder.c asks of guess.c and epilogue.c.

// The extent of the function or method that a frame is in; `size` is 0 if it is not known.
struct code_range {
	uint64_t start, size;
};

bool unwind_is_code(struct live_program *live, uint64_t address);
// Whether the bytes before `address` are a call instruction.
bool unwind_follows_call(struct live_program *live, uint64_t address);
// Whether a guessed caller returns to code, after a call. It forgets the registers that a guess
// cannot vouch for.
bool unwind_is_plausible(struct unwinder *unwinder, struct frame_state *caller);
bool unwind_by_epilogue(struct unwinder *unwinder, const struct frame_state *frame,
			struct frame_state *caller);
// For code with no unwind data. Each result is checked to be a return address.
bool unwind_guess_caller(struct unwinder *unwinder, struct code_range code,
			 const struct frame_state *frame, struct frame_state *caller,
			 enum frame_origin *origin);
// Works out the frame pointer from the sp, in a function whose frame has the same size at every
// call.
bool unwind_derive_frame_pointer(struct live_program *live, struct code_range code,
				 struct frame_state *frame);
