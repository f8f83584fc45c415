// The variables of a frame are the arguments and locals that are in scope where it stands, each
// with its place and its value. They are plain data, which the stacks own.
#pragma once

#include "program/stacks.h"

struct frame_variable {
	const char *name;
	const char *type;     // NULL if it is not known, as are the next two
	const char *location; // "rbx", "[rbp-0x10]"
	const char *value;
	enum variable_kind kind;
	uint32_t inline_depth;
};

struct frame_variables {
	const struct frame_variable *items;
	size_t len;
	const char *why_missing; // a sentence on what the frame lacks, or NULL
};

// What the methods of one program say of their variables, each read once. Zero is empty.
struct variables_cache {
	struct map infos; // by the method's id
};

// As program_method_variables() gives it.
const struct method_info *variables_cache_get(struct variables_cache *cache,
					      struct program *program,
					      struct program_method *method);
void variables_cache_deinit(struct variables_cache *cache);

// Gives the text of a variable's value, or NULL. It may replace `*place`, which may be NULL.
typedef const char *variable_read_fn(void *arg, const struct code_variable *variable,
				     const struct variable_place **place);

// Those of a machine frame that has a method, with those of its inlined calls. Without `read` they
// have no values.
struct frame_variables *frame_variables_list(const struct arch *arch,
					     const struct stack_frame *frame,
					     const struct code_variables *variables,
					     variable_read_fn *read, void *arg,
					     struct arena *storage);
// Once a machine frame has become one frame for each inlined call, leaves each only its own.
void frame_variables_share_out(struct stack_frames *frames, struct arena *storage);
// Gives each frame that has a method its variables without their values, and says `why`.
void stacks_list_variables(struct program *program, struct stacks *stacks, const char *why);

static inline uint32_t frame_code_offset(const struct stack_frame *frame)
{
	return (uint32_t)(frame->address - frame->after_call - frame->method->code.address);
}
