// These write the frames of a stack or of an exception as text, with recursion folded.
#pragma once

#include "output/out.h"
#include "program/stacks.h"

enum frames_detail {
	FRAMES_BRIEF, // without the kinds of code
	FRAMES_USUAL,
	FRAMES_UNFOLDED, // also each of a run of nameless frames
	FRAMES_VERBOSE,	 // every frame, with its address, size and transition record
};

void frames_print(struct out *out, const struct stack_frames *frames, enum frames_detail detail,
		  int indent);
// "Shop.Pay(int) at Shop.cs:12", within a line.
void frame_print_place(struct out *out, const struct stack_frame *frame);
// A line for each place that is there at least `count_min` times, but only for the first few.
void frame_tally_print(struct out *out, const struct frame_tally *tally, size_t count_min,
		       int indent);
