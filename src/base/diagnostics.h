// Diagnostics are what the lower layers have to tell the user besides their result: warnings,
// whether the result is partial, and progress. They collect it here, because only cli/ prints. Not
// thread-safe.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vec.h"

struct diagnostics {
	VEC(char *) warnings; // each text once
	bool partial;
	void (*show_progress)(const char *what, size_t done, size_t total); // may be NULL
};

void diagnostics_warn(struct diagnostics *diagnostics, const char *format, ...) PRINTF_LIKE(2, 3);
// A warning that also marks the result as partial.
void diagnostics_partial(struct diagnostics *diagnostics, const char *format, ...)
	PRINTF_LIKE(2, 3);
// Consume `err`, which may be NULL.
void diagnostics_warn_error(struct diagnostics *diagnostics, struct error *err);
void diagnostics_partial_error(struct diagnostics *diagnostics, struct error *err);
// For work that goes on after a failure: the first is kept, and a later one is a partial error.
void diagnostics_keep_first(struct diagnostics *diagnostics, struct error **first,
			    struct error *err);
// Cheap enough for any loop. `total` is 0 when it is not known.
void diagnostics_progress(struct diagnostics *diagnostics, const char *what, size_t done,
			  size_t total);
void diagnostics_deinit(struct diagnostics *diagnostics);
