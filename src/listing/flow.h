// The basic blocks of a listing, and the ways between them.
#pragma once

#include "listing/listing.h"

enum { NO_BLOCK = -1 };

struct flow_block {
	uint32_t first_row, end_row;
	int32_t next;	// that it runs on into, or NO_BLOCK
	int32_t target; // that its last instruction branches to, or NO_BLOCK
};

// Zero is empty.
struct flow {
	VEC_OF(struct flow_block);
};

// Replaces the contents of `flow`. Data, and the padding after a jump, are in no block.
void flow_build(struct flow *flow, const struct listing *listing);
