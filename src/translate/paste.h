// Undoes what saving, mailing and pasting do to a listing.
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "base/strbuf.h"
#include "base/vec.h"

// Only hex has a reason for long lines.
enum { PASTE_LINE_MAX = 64 << 10, PASTE_HEX_LINE_MAX = 8 << 20 };

struct paste_lines {
	VEC_OF(const char *);
};

// Fills `text` with the lines in UTF-8, each ended by a NUL, without colours or blanks at the end.
struct error *paste_split(struct bytes input, struct strbuf *text, struct paste_lines *lines);
// What follows the indentation and any marks of quotation.
const char *paste_unquote(const char *line);
