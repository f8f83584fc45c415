// A report is one HTML file that shows a program's code, samples and stacks, and needs no other
// file. A target's text is in it only as packed data (pack.h), which the script in page/ puts on
// the page as text, never as markup. A struct report borrows all that it points to.
#pragma once

#include "output/out.h"
#include "program/awaits.h"
#include "program/pins.h"
#include "program/program.h"
#include "program/samples.h"
#include "program/stacks.h"

struct report {
	struct program *program;
	const struct method_list *methods;
	const char *syntax; // as in struct listing_options
	bool with_data;
	// Each of these may be empty.
	const struct samples *samples;
	struct stacks *stacks; // is left with only the program's own frames
	const struct pins *pins;
	const struct await_chains *awaits; // NULL if they were not looked for
};

// Adds the code that the methods call or have replaced, and that the samples and stacks are in, so
// that every link leads somewhere. Returns the number of methods in the page.
size_t report_write(struct out *out, const struct report *report);
