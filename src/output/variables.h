// These write the variables of a frame or a method, as text and as JSON.
#pragma once

#include "output/json.h"
#include "program/frame_variables.h"

// A line for each, starting at column `indent`. `variables` may be NULL.
void variables_print(struct out *out, const struct frame_variables *variables, bool verbose,
		     size_t indent);
// After all the threads: each reason why some frames lack variables or values, once.
void variables_print_reasons(struct out *out, const struct stacks *stacks);
// Into the open object of a frame.
void variables_put(struct json *json, const struct frame_variables *variables);
// Into the open object of a method: its variables, with their places over the code.
void variables_put_places(struct json *json, const struct arch *arch,
			  const struct code_variables *variables);
// Appends what two frames must share to be shown as one.
void variables_add_key(const struct frame_variables *variables, struct strbuf *key);
