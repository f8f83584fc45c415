// The source lines of one method's IL, whichever kind of symbol file they come from.
#pragma once

#include <stdint.h>

#include "base/vec.h"

// Holds from `il_offset` up to the next one.
struct il_line {
	uint32_t il_offset;
	uint32_t line;	  // 0 for code that the compiler hides
	const char *file; // lasts as long as the symbol file is open
};

// In ascending order of offset. Zero is empty.
struct il_lines {
	VEC_OF(struct il_line);
};

// The line of `il_offset`; NULL if it has none, or is hidden.
static inline const struct il_line *il_line_at(const struct il_lines *lines, uint32_t il_offset)
{
	size_t low = 0, high = lines->len;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (lines->items[middle].il_offset <= il_offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && lines->items[low - 1].line ? &lines->items[low - 1] : NULL;
}
