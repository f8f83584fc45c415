// Frame rules say, for each instruction of a method, where its caller's registers are. They are
// DWARF's call frame instructions, which debuggers read, whatever form the runtime has them in.
//
// No runtime writes them. Its step() is shown a made-up frame in which each register and each word
// of the stack has a value that tells where it came from, and its answer is read as a rule.
#pragma once

#include "lib/buffer.h"
#include "runtime/runtime.h"

// Offsets in code count in bytes, and those on the stack in steps of this.
enum { FRAME_RULES_DATA_ALIGNMENT = -1 };

// Appends the rules that hold at the first instruction of any function, as a CIE has them.
void frame_rules_at_entry(const struct arch *arch, struct jg_buffer *out);

// Fills the empty `out` with the rules that follow those, as an FDE has them.
void frame_rules_read(struct runtime *rt, const struct method *method, struct bytes code,
		      struct frame_rules *out);
