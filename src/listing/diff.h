// A diff of two listings, line by line. Addresses, padding and the numbers of labels make no
// difference, but constants, jump tables and exception clauses do. Its lines point into both
// listings, so it is valid until either is built again.
#pragma once

#include "listing/row_match.h"

enum line_change { LINE_SAME, LINE_REMOVED, LINE_ADDED };

struct diff_line {
	enum line_change change;
	const struct listing_row *rows[SIDES]; // NULL on a side that lacks the line
	const char *text;
	// These may be NULL. Both sides share one set of labels.
	const char *label;
	const char *region;  // that starts here
	const char *comment; // a jump's cases, a field, or the part of a constant that differs
};

// Zero is empty.
struct listing_diff {
	VEC(struct diff_line) lines;
	size_t removed, added;
	bool has_unread; // some constant could not be compared
	struct arena texts;
};

// The listings must be diffable.
void listing_diff_build(struct listing_diff *diff, const struct listing listings[SIDES],
			const struct match_rules *rules);
void listing_diff_deinit(struct listing_diff *diff);
