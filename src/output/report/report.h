// One HTML file that needs nothing else. A target's text is in it only as JSON data, which the
// scripts put on the page as text, never as markup.
#pragma once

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
