// The part of a report that comes from samples: the shares, the call tree and the blame.
#pragma once

#include "output/report/contents.h"
#include "program/blame.h"

// Zero is empty.
struct report_blames {
	VEC_OF(struct blame); // of each of the program's own methods that has caused something
};

// Writes the packs "profile", "tree" and "neighbours", and fills the empty `ret`.
void report_write_profile(struct out *out, const struct contents *contents,
			  const struct samples *samples, struct report_blames *ret);
void report_blames_deinit(struct report_blames *blames);
