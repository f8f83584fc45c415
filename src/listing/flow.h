// A flow is the control flow graph of a listing. A basic block is a run of rows that is entered
// only at its first and left only after its last; a call does not end one. Blocks refer to rows by
// index, so the graph is valid until the listing is built again.
#pragma once

#include "listing/listing.h"

enum { NO_BLOCK = -1 };

struct flow_block {
	uint32_t first_row, end_row;
	int32_t next;	// that it runs on into, or NO_BLOCK
	int32_t target; // that its last instruction branches to, or NO_BLOCK
	// If that jumps through a table: where the flow's `cases` have each block that it leads to,
	// once.
	uint32_t first_case, end_case;
};

// Zero is empty.
struct flow {
	VEC_OF(struct flow_block);
	VEC(int32_t) cases; // the blocks that jump tables lead to
};

// Replaces the contents of `flow`. Data, and the padding after a jump, are in no block.
void flow_build(struct flow *flow, const struct listing *listing);
void flow_deinit(struct flow *flow);
