// A line table maps the IL offsets of one method to source lines. Portable PDBs and .mdb files are
// both read into this form. The caller owns the table and frees it with vec_deinit().
#pragma once

#include <stdint.h>

#include "base/sorted.h"
#include "base/source_file.h"
#include "base/vec.h"

// Holds from `il_offset` up to the next one.
struct il_line {
	uint32_t il_offset;
	uint32_t line;			// 0 for code that the compiler hides
	const struct source_file *file; // lasts as long as the symbol file is open
};

// In ascending order of offset. Zero is empty.
struct il_lines {
	VEC_OF(struct il_line);
};

// The line of `il_offset`; NULL if it has none, or is hidden.
static inline const struct il_line *il_line_at(const struct il_lines *lines, uint32_t il_offset)
{
	size_t after = BISECT(i, lines->len, lines->items[i].il_offset <= il_offset);
	return after && lines->items[after - 1].line ? &lines->items[after - 1] : NULL;
}
