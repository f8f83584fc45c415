// How each tool lays out its listings, and what follows from that: the base of its numbers, its
// spellings, its calling convention. A tool is one row of the table in layout.c.
#pragma once

#include "translate/columns.h"

// Each list is NULL or NULL-ended, and holds fnmatch() patterns for a whole line, in any case.
struct layout {
	// From one of these on, the listing is this tool's. They are tried on every line, so each
	// starts with a plain character.
	const char *const *headings;
	const char *const *platforms; // headings whose words may name the CPU and the system
	const char *const *labels;    // of its own making
	// What tells a fragment that has none of those.
	const char *const *marks;
	unsigned mnemonic_width; // with the padding after it; 0 if that tells nothing
	bool spaces_commas;

	// Lines that are kept as comments, in any listing, as are the headings.
	const char *const *noise;
	// All is kept so from the end of a listing to the start of the next.
	const char *const *listing_starts, *const *listing_ends;
	bool starts_in_log; // and also before the first
	bool has_prose;	    // so is a line that lacks the columns and is no instruction

	const char *const *function_headings; // besides a bare signature
	bool has_signature_comments;
	const char *entry_label; // of `labels`, the one at a function's entry point

	take_columns_fn *take_columns; // where the common ones will not do
	enum dialect dialect;
	bool has_hex_numbers;	 // with no mark
	bool has_offset_labels;	 // each line has one, such as L001a, with its offset in hex
	bool has_counted_labels; // L5 is not at offset 5
	bool has_inexact_text;	 // which is not compared with its bytes

	enum abi abi;	  // unless a heading names a system
	bool has_own_abi; // on every system
};

enum { LAYOUTS_MAX = 32 };

// The first is for text that shows no tool.
extern const struct layout layouts[];
extern const struct layout *const layouts_end;
// Lines after which another tool's listing may follow without a heading.
extern const char *const *const block_ends;

bool line_matches(const char *line, const char *const *patterns);
// Whether the line is a heading, a prompt or the like, of any tool.
bool is_tool_noise(const char *line);
