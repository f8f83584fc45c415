// This gives the source lines and inlined calls of native code, where a module or its debug file
// describes them. The struct native owns the texts.
#pragma once

#include "native/native.h"

// A function whose code was put in place of a call to it, and where that call stands.
struct inlined_call {
	const char *name, *call_file; // NULL if they are not known
	uint32_t call_line;
};

struct inlined_calls {
	VEC_OF(struct inlined_call); // innermost first
};

struct native_line {
	const char *file; // NULL if it is not known
	uint32_t line;
};

// Code from `address` up to the next row.
struct native_row {
	uint64_t address;
	struct native_line line;
};

// Some of the code of one inlined call.
struct native_inlined_range {
	struct inlined_call call;
	uint64_t start, end;
	bool continues; // it is of the same call as the range before
};

// Zero is empty.
struct function_lines {
	VEC(struct native_row) rows;		 // ascending
	VEC(struct native_inlined_range) ranges; // a call comes before those inlined into it
};

// Appends the lines and inlined calls of the function from `start` to `end`.
void native_function_lines(struct native *native, uint64_t start, uint64_t end,
			   struct function_lines *out);
// Also appends the calls that are inlined there. Texts last as long as the struct native.
struct native_line native_line_at(struct native *native, uint64_t address,
				  struct inlined_calls *out);
// Lines of this module will soon be asked for: starts the slow part in the background.
void native_expect_lines(struct native *native, const struct module *module);
