// The versions of a method are the bodies that a runtime compiled from it over time, such as one
// for each tier. These functions group them in the caller's list, and say which one runs now.
#pragma once

#include "program/program.h"

// Puts the versions of each method side by side, oldest first, where its first one stood.
void versions_sort(struct program *program, struct method_list *methods);
// In a sorted list, the number of versions of the method at `first`.
size_t versions_count(const struct method_list *methods, size_t first);
// Whether the method runs that one of its `count` versions now. If it runs none of them, or that
// is not known, this holds for all that might be meant.
bool version_runs_now(struct program *program, struct program_method *const *versions, size_t count,
		      size_t index);
// The index of the newest version for which that holds.
size_t versions_newest_running(struct program *program, struct program_method *const *versions,
			       size_t count);
