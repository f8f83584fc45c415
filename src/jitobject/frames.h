// The unwind entries of an object's .eh_frame and .debug_frame, by address.
#pragma once

#include "jitobject/object.h"
#include "jitobject/ranges.h"
#include "native/cfi.h"

struct frame_entry {
	struct cfi_program program;
	const struct object_section *section;
	bool is_pc_relative, is_text_relative;
};

// Fills the empty `out`, whose owners are of type struct frame_entry.
void object_read_frames(struct object *object, struct range_index *out);
