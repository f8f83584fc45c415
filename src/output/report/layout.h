// Has Graphviz lay out control-flow graphs. It is given only the sizes of boxes, never a target's
// text, and the page draws the result itself.
#pragma once

#include "base/diagnostics.h"
#include "listing/flow.h"

struct graph_request {
	uint32_t method; // its id
	uint64_t priority;
	char *source; // for dot
	char *layout; // in dot's `plain` format, in inches; NULL until it has been laid out
};

// Zero is empty.
struct graph_requests {
	VEC_OF(struct graph_request);
};

// Ignores a graph that is a single block, or too large to be of use.
void graph_request_add(struct graph_requests *requests, const struct listing *listing,
		       const struct flow *flow, uint64_t priority);
// Lays out those of the highest priority, for as long as is reasonable. False without Graphviz.
bool graph_requests_run(struct graph_requests *requests, struct diagnostics *diagnostics);
void graph_requests_deinit(struct graph_requests *requests);
