// GNU as's numbered labels: `1:` may be defined many times, and `1b` and `1f` are the nearest one
// backward and forward. objdump writes addresses in just those ways.
#pragma once

#include "translate/translate.h"

enum numbering {
	NUMBERS_ARE_ADDRESSES,
	NUMBERS_ARE_LABELS,
	NUMBERS_MAY_BE_LABELS, // more likely than not
};

// What a number before a colon is, at the start of a line.
enum numbering find_numbering(const struct outline *outline);
// Gives each numbered label a name of its own, such as L1_2 for the second `1:`.
void name_numbered_labels(struct translation *translation);
