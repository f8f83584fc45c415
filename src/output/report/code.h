// The bulk of a report: each body's machine code, IL and source, and how it differs from the
// version that runs.
#pragma once

#include "listing/changes.h"
#include "listing/source_lines.h"
#include "output/report/profile.h"

// Writes the packs "code-0" and so on, and then "calls".
void report_write_code(struct out *out, const struct contents *contents,
		       const struct report_blames *blames, const char *syntax);

// The rest is for code.c.

// Replaces `out` with the row's bytes in hex, a space or for a branch `>`, and its text. Both may
// lack an address or a large number, which is then the result. Otherwise that is 0.
uint64_t report_format_template(const struct listing *listing, const struct listing_row *row,
				struct strbuf *out);

struct origin_tables {
	struct table positions, il, source;
	struct source_lines own_lines, library_lines;
	struct styled_text inlined;
};

// Adds what the code was compiled from.
void report_add_origins(struct origin_tables *tables, struct program *program,
			const struct listing *listing);
// Adds the lines of the diff of two versions. They refer to the rows of `listings`, which must be
// those that the page has. Adds nothing if the code cannot be read.
void report_add_diff(struct table *lines, struct changes *changes,
		     const struct listing *const listings[SIDES]);
