// A location is what the user has set a breakpoint on: a pattern for names (select/pattern.h), or
// FILE:LINE. The breakpoint is gdb's own, and gdb looks its text up again in each symbol file that
// it loads. So each method that a pattern matches gets that very text as a further name.
//
// A pattern that names no type takes only the program's own methods. `Add` would otherwise stop in
// the framework's collections long before the method that was meant has been made.
#pragma once

#include "lib/object.h"
#include "program/program.h"

// Zero is empty.
struct locations {
	VEC_OF(struct location);
	struct method_info info; // scratch
};

struct aliases {
	VEC_OF(struct jg_alias);
};

// Keeps what is known of the locations that stay. Returns whether any is new.
bool locations_replace(struct locations *locations, const char *const *texts, size_t count);
void locations_deinit(struct locations *locations);
// Whether a breakpoint may belong into the method. Appends the names that it needs for that, which
// last until the locations are replaced.
bool locations_want(struct locations *locations, struct program *program,
		    struct program_method *method, struct aliases *out);
// Dynamic methods count as the program's own.
bool method_is_own(struct program *program, struct program_method *method);
// Appends the short forms of its name, as `Add` and `Calc.Add`, for commands that set no
// breakpoint.
void method_add_short_names(struct program *program, struct program_method *method,
			    struct arena *storage, struct aliases *out);
// Whether any method has matched the location, as far as locations_want() was asked.
bool location_has_matched(const struct locations *locations, const char *text);
// What may have been meant by one that has not, as a sentence that the caller frees; or NULL.
char *location_suggestion(const struct locations *locations, const char *text);
// The line of a FILE:LINE, or NULL for a pattern.
const char *location_line(const char *text);
