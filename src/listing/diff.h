// Aligns two listings, so that addresses, padding and the numbers of labels make no difference.
#pragma once

#include "listing/listing.h"

enum side { BEFORE, AFTER, SIDES };
enum line_change { LINE_SAME, LINE_REMOVED, LINE_ADDED };

struct diff_line {
	enum line_change change;
	const char *label; // NULL if no branch goes here; both sides share one set
	const char *text;
};

// Zero is empty.
struct listing_diff {
	VEC(struct diff_line) lines;
	size_t removed, added;
	struct arena texts;
};

// The listings must be diffable. The lines point into them.
void listing_diff_build(struct listing_diff *diff, const struct listing listings[SIDES]);
void listing_diff_deinit(struct listing_diff *diff);
