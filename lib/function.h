// A function as the writers see it: checked, with its defaults filled in.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "cpu.h"

enum {
	JG_BASE_TYPE_COUNT = JITGLASS_DOUBLE + 1,
	JG_POINTER_STEP = JITGLASS_POINTER_TO(0),
	JG_POINTER_DEPTH_MAX = 3,
	// In place of a variable's register: its offset counts from the canonical frame address.
	JG_FRAME_ADDRESS = JG_REGISTER_COUNT,
	// No other JIT's code fits into a gap that is smaller.
	JG_PAGE_SIZE = 4096,
};

struct jg_function {
	const char *name;
	uint64_t address;
	uint32_t size;
	uint32_t kind; // enum jitglass_kind
	uint32_t return_type;
	uint32_t prologue_size; // the offset of one of `lines`
	// The first is at offset 0, offsets ascend strictly, and each has its file.
	const struct jitglass_line *lines;
	const struct jitglass_variable *variables; // the parameters, then the locals
	uint32_t line_count, parameter_count, variable_count;
	bool has_frame_rules; // false if how to unwind it is not known
	uint32_t frame_rules_size;
	const uint8_t *frame_rules; // DWARF call frame instructions
};

static inline uint64_t jg_function_end(const struct jg_function *function)
{
	return function->address + function->size;
}

// Checks a description and copies it into one block, which free() releases.
int jg_function_create(const struct jitglass_function *description, struct jg_function **ret);
// The line that holds at `offset`; NULL if the function has none.
const struct jitglass_line *jg_function_line_at(const struct jg_function *function,
						uint32_t offset);
