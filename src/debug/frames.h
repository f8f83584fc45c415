// gdb unwinds methods by their symbol files, and native code by its own. This has jitglass's
// unwinder step the frames for which neither will do: those of stubs and of code without unwind
// data, and those whose return address a runtime has replaced or forged.
#pragma once

#include "debug/symbols.h"
#include "runtime/stack.h"

struct odd_frame {
	uint64_t pc, sp;
	uint64_t function; // where its method starts, or 0
	struct registers caller;
	// Of the method that an interpreter runs there, which no symbol names; otherwise zero.
	const char *name, *file;
	uint32_t line;
};

struct odd_frames {
	VEC_OF(struct odd_frame);
};

// For a thread that is stopped. Adds the code on its stack to the symbols, and appends its odd
// frames.
void frames_walk_thread(struct symbols *symbols, pid_t tid, const struct registers *registers,
			struct odd_frames *out);
// Whether gdb has nothing by which to step a frame at `pc`.
bool frames_lack_rules(struct symbols *symbols, uint64_t pc, bool after_call);
// Steps one such frame, at any time.
bool frames_step(struct live_program *live, const struct registers *registers,
		 struct odd_frame *ret);
