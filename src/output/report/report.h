// A report is one HTML file that shows a program's code, samples and stacks, and needs no other
// file. A target's text is in it only as JSON data, which the scripts put on the page as text,
// never as markup. A struct report borrows all that it points to.
#pragma once

#include "base/diagnostics.h"
#include "listing/flow.h"
#include "listing/source_lines.h"
#include "output/json.h"
#include "output/out.h"
#include "program/pins.h"
#include "program/program.h"
#include "program/samples.h"
#include "program/stacks.h"

struct report {
	struct program *program;
	const struct method_list *methods;
	const char *syntax; // as in struct listing_options
	// Each of these may be empty.
	const struct samples *samples;
	const struct stacks *stacks;
	const struct pins *pins;
};

// Adds the code that the methods call, and that the samples and stacks are in, so that every link
// leads somewhere. Returns the number of methods in the page.
size_t report_write(struct out *out, const struct report *report);

// The rest is for this folder.

// One method's source, IL and machine code, as the data that the page shows side by side.
// One JSON object. Its rows are arrays, to keep the page small; code.js names their columns.
void report_put_code(struct json *json, struct program *program, const struct listing *listing,
		     const struct flow *flow, struct source_lines *source);

// Graphviz lays out the control-flow graphs. It is given only the sizes of boxes, never a target's
// text, and the page draws the result itself.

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
