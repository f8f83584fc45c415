// An argument arrives where the calling convention puts it. This follows it from there through the
// method's moves, loads and stores, which gives it places where the runtime has recorded none: in a
// prologue, and all through code that has no debug information.
#pragma once

#include "program/program.h"

// Adds to the places of the variables in `info`, which must have INFO_MARKS too. It also takes from
// them the fields of structs that may be stale.
void arrivals_follow(const struct arch *arch, const char *os, const struct method *method,
		     struct bytes code, struct method_info *info);
// Whether, at each return, the result's register certainly holds what the general register `gpr`
// held at the entry.
bool arrival_is_returned(const struct arch *arch, const char *os, const struct method *method,
			 struct bytes code, const struct code_marks *marks, int gpr);
// As program_method_info(), with the variables in all their places, the marks, and `more_parts`.
void program_method_variables(struct program *program, struct program_method *method,
			      unsigned more_parts, struct method_info *out);
