// A word list holds texts followed by a NULL, as exec() takes its arguments and environment. It
// owns the texts until word_list_deinit(). Zero is empty.
#pragma once

#include <glob.h>

#include "base/vec.h"

struct word_list {
	VEC_OF(char *);
};

// Takes over `word`.
void word_list_take(struct word_list *list, char *word);
// Appends the paths that match a pattern, sorted. `flags` are those of glob().
void word_list_add_paths(struct word_list *list, int flags, const char *format, ...)
	PRINTF_LIKE(3, 4);
void word_list_deinit(struct word_list *list);
