// Follows a function's frame step by step, and says the same in DWARF call frame instructions.
#pragma once

#include "buffer.h"
#include "cpu.h"

// The frame from `offset` on. Depths are bytes below the canonical frame address (CFA), which is
// the stack pointer as it was before the call.
struct jg_frame_state {
	uint32_t offset;
	uint32_t base;			      // the stack pointer, or the frame pointer
	int64_t base_depth, stack_depth;      // of `base` and of the stack pointer
	uint32_t saved_depth[JG_SAVED_COUNT]; // of each register's slot; 0 if it has none
	bool is_signed;			      // the return address
};

// Zero is empty.
struct jg_frame {
	uint32_t code_size;
	struct jg_buffer states; // struct jg_frame_state, by ascending offset
	struct jg_buffer instructions;
};

// Starts at the function's entry.
int jg_frame_init(struct jg_frame *frame, uint32_t code_size);
void jg_frame_deinit(struct jg_frame *frame);
int jg_frame_step(struct jg_frame *frame, struct jitglass_step step);
const struct jg_frame_state *jg_frame_at(const struct jg_frame *frame, uint32_t offset);
