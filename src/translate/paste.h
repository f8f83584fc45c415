// A pasted listing may have been changed by a terminal, an editor or a mail program. These
// functions split it into clean lines. The texts are in the caller's arena.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/reader.h"
#include "base/vec.h"

// Only hex has a reason for long lines.
enum { PASTE_LINE_MAX = 64 << 10, PASTE_HEX_LINE_MAX = 8 << 20 };

// Each line is in UTF-8, without colours or blanks at its end, and has spaces for tabs.
struct paste_lines {
	VEC_OF(const char *);
	const char *text;      // that they point into
	const char *with_tabs; // the same lines at the same offsets
};

// The texts are in `arena`.
struct error *paste_split(struct bytes input, struct arena *arena, struct paste_lines *lines);
// The line with its tabs.
const char *paste_original(const struct paste_lines *lines, size_t index);
// What follows the indentation and any marks of quotation.
const char *paste_unquote(const char *line);
