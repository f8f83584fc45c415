// An IL span is the run of IL instructions that a position in the machine code was compiled from.
// The spans borrow the IL's text, and own their index until il_spans_deinit().
#pragma once

#include "listing/listing.h"

// A position names only where its IL starts. It covers all up to the next offset that any
// position names. Where positions are sparse, it names the last bytecode of its span instead, since
// those before it make its operands.
struct il_spans {
	const struct il_text *il;
	VEC(size_t) starts; // rows of the IL, ascending; empty if the code has no IL map
	bool is_sparse;
};

struct il_span {
	size_t index; // among the starts
	size_t first_row, end_row;
};

void il_spans_init(struct il_spans *spans, const struct il_text *il, const struct listing *listing);
void il_spans_deinit(struct il_spans *spans);
bool il_span_at(const struct il_spans *spans, int32_t il_offset, struct il_span *ret);
bool listing_has_sparse_positions(const struct listing *listing);
