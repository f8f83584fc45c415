// A first look at a paste, before its instructions are read: whether it is a diff, which tool's
// layout each part of it has, and what the headings say.
#pragma once

#include "translate/layout.h"
#include "translate/paste.h"
#include "translate/platform.h"

// Lines that are enough to tell a layout or a notation by.
enum { SAMPLE_LINES = 500 };

enum change { CHANGE_NONE, CHANGE_REMOVED, CHANGE_ADDED, CHANGE_COUNT };

// Of numbers that have no mark.
struct base {
	bool is_hex;
	// If that is a guess, the first number that depends on it; else NULL.
	const char *unsure_number;
	size_t unsure_line;
};

// Lines from one tool, for one platform.
struct part {
	size_t first_line; // an index
	const struct layout *layout;
	struct platform platform;
	bool has_columns;		 // some line has those of its layout
	bool starts_in_log;		 // among the other things that a JIT prints
	struct base bases[CHANGE_COUNT]; // for the lines with each change
};

struct outline {
	const struct paste_lines *lines; // borrowed
	const struct arch *arch;	 // that the lines are taken to be for
	bool is_commented_out;		 // each line of the listing follows a comment mark
	bool is_diff;
	bool has_angle_marks; // as `diff` prints by default: < and >, not - and +
	size_t diff_column;
	VEC(struct part) parts; // at least one
};

// `radix` is that of numbers with no mark: 10, 16, or 0 to find out.
void outline_init(struct outline *outline, const struct paste_lines *lines, const struct arch *arch,
		  bool is_commented_out, unsigned radix);
void outline_deinit(struct outline *outline);

// The line without what stands before the listing on it; NULL if it is no part of the listing.
const char *outline_line(const struct outline *outline, size_t index);
enum change outline_change(const struct outline *outline, size_t index);
// Whether it is the heading of a hunk of a diff.
bool outline_starts_hunk(const struct outline *outline, size_t index);
const struct part *outline_part(const struct outline *outline, size_t index);

// The text of a comment without its mark.
const char *comment_body(const char *text);
// The instruction on a line, after any address, bytes and label; or NULL.
const char *find_instruction(const struct arch_text *text, const char *line);
