// What the lower layers have to tell the user besides their result: warnings, whether the result
// is partial, and progress. They collect it here, because only cli/ prints. Not thread-safe.
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vec.h"

struct notices {
	VEC(char *) warnings; // each text once
	bool partial;
	void (*show_progress)(const char *what, size_t done, size_t total); // may be NULL
};

void notices_warn(struct notices *notices, const char *format, ...) PRINTF_LIKE(2, 3);
// A warning that also marks the result as partial.
void notices_partial(struct notices *notices, const char *format, ...) PRINTF_LIKE(2, 3);
// Consume `err`, which may be NULL.
void notices_warn_error(struct notices *notices, struct error *err);
void notices_partial_error(struct notices *notices, struct error *err);
// For work that goes on after a failure: the first is kept, and a later one is a partial error.
void notices_keep_first(struct notices *notices, struct error **first, struct error *err);
// Cheap enough for any loop. `total` is 0 when it is not known.
void notices_progress(struct notices *notices, const char *what, size_t done, size_t total);
void notices_deinit(struct notices *notices);
