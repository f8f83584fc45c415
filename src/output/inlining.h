// These functions say which inlined calls some code is from, as text or as JSON. They only borrow
// their arguments, and a position may be NULL.
#pragma once

#include "output/json.h"
#include "program/program.h"

// One comment in a listing, where the code passes from the call numbered `before` into another.
void inlining_print_change(struct out *out, const char *comment_sign,
			   const struct method_info *info, uint32_t before,
			   const struct code_position *position);
// "inlined", into the open object.
void inlining_put_key(struct json *json, const struct method_info *info,
		      const struct code_position *position);

// The same for the code at an address: a line for each call, innermost first.
void inlining_print_at(struct out *out, struct program *program,
		       const struct address_info *address);
void inlining_put_key_at(struct json *json, struct program *program,
			 const struct address_info *address);
