// One pass over the lines in one notation, which appends entries. Private to this folder.
#pragma once

#include "translate/paste.h"
#include "translate/translate.h"
#include "x86/parse.h"

struct reading {
	struct translation *out; // whose `from` and `mode` say how to read
	const struct paste_lines *lines;
	bool is_commented_out; // each line of the listing follows a comment mark
	size_t budget;	       // stop after this many lines of code or errors; 0 for no end

	size_t index;	   // of the current line
	size_t understood; // lines whose text is code in this notation
	size_t attempted;
	size_t agreeing; // lines whose text and bytes are the same instruction
	bool has_byte_column;
	struct scanner scanner;
	struct x86_statement statement;
};

// The three kinds of layout. Each reads from the current line to the end.
void read_hex(struct reading *r);
void read_columns(struct reading *r);
void read_ccl(struct reading *r);
// The one for out->from.
void read_listing(struct reading *r);

static inline bool reading_goes_on(const struct reading *r)
{
	return r->index < r->lines->len && (!r->budget || r->attempted < r->budget);
}

// The line without what stands before the listing on it; NULL if it is no part of the listing.
const char *reading_line(const struct reading *r, size_t index);
// Puts the scanner at the current line. If that is blank or a comment, adds it and gives false.
bool reading_start_line(struct reading *r);
// Holds until the next is added.
struct entry *reading_add(struct reading *r, enum entry_kind kind);
void reading_add_comment(struct reading *r, const char *text);
// Adds the scanner's problem.
void reading_add_problem(struct reading *r);
// Adds what the bytes start with: an instruction, or a byte of data.
struct entry *reading_add_decoded(struct reading *r, const uint8_t *bytes, size_t len);
// Adds r->statement, which may give several entries or none.
void reading_add_statement(struct reading *r);
// Whether the last entry's own bytes, `decoded`, are r->statement, which was read from `text` up to
// the scanner. If not, marks the entry and keeps the text as the statement's note.
bool reading_check_bytes(struct reading *r, const struct x86_insn *decoded, const char *text);
// Gives the entries from `first` on the rest of the line: a comment, which may start with their
// [offset], and the statement's note. `address` is one from before the instruction, or NULL.
void reading_end_line(struct reading *r, size_t first, const uint64_t *address);

// The text of a comment without its mark.
const char *comment_body(const char *text);
// Whether the line is a heading, a prompt or the like, from a tool whose listings we take.
bool is_tool_chatter(const char *line);
// Takes an address, with what debuggers put around it: "=> 0x401126 <main+4>:". `is_expected`
// allows one that could be a label or bytes too.
bool take_address_column(struct scanner *s, bool is_expected, uint64_t *ret);
