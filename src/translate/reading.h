// One pass over the lines in one notation, which appends entries. Private to this folder.
#pragma once

#include "translate/numbered.h"
#include "translate/translate.h"

struct reading {
	struct translation *out;      // whose `arch`, `from` and `mode` say how to read
	const struct arch_text *text; // of that CPU
	const struct outline *outline;
	enum numbering numbering;
	size_t budget; // stop after this many lines of code or errors; 0 for no end

	// Of the current line.
	size_t index;
	const struct part *part;
	bool is_in_log;
	bool has_own_columns; // as its layout has them: `columns`, up to `after_columns`
	struct columns columns;
	const char *after_columns;
	struct column_context column_context;

	size_t understood; // lines whose text is code in this notation
	size_t attempted;
	size_t agreeing;	// lines whose text and bytes are the same instruction
	size_t short_addresses; // lines with an address or stack pointer of half the mode's width
	size_t foreign;		// lines that are instructions of `foreign_cpu`
	const char *foreign_cpu;
	const char *warning;   // the first that a statement had
	uint32_t warning_line; // from 1
	bool has_byte_column;
	bool has_bytes_in_order; // though they look like one number
	struct scanner scanner;
	struct statement statement;
};

// The three kinds of notation. Each reads from the current line to the end.
void read_hex(struct reading *r);
void read_columns(struct reading *r);
void read_ccl(struct reading *r);
// The one for out->from.
void read_listing(struct reading *r);

static inline bool is_direct_branch(const struct insn *insn)
{
	uint64_t unused;
	return insn_branch_target(insn, &unused);
}

static inline bool reading_goes_on(const struct reading *r)
{
	return r->index < r->outline->lines->len && (!r->budget || r->attempted < r->budget);
}

// Puts the scanner at the current line. If that is blank or a comment, adds it and gives false.
bool reading_start_line(struct reading *r);
// Holds until the next is added.
struct entry *reading_add(struct reading *r, enum entry_kind kind);
void reading_add_comment(struct reading *r, const char *text);
// Adds the scanner's problem.
void reading_add_problem(struct reading *r);
// Adds what the bytes start with: an instruction, or a byte of data.
struct entry *reading_add_decoded(struct reading *r, const uint8_t *bytes, size_t len);
// Adds them as data.
void reading_add_bytes(struct reading *r, const uint8_t *bytes, size_t len, unsigned item_size);
// Adds r->statement, which may give several entries or none.
void reading_add_statement(struct reading *r);
// Whether the last entry's own bytes, `decoded`, are r->statement, which was read from `text` up to
// the scanner. If not, marks the entry and keeps the text as the statement's note.
bool reading_check_bytes(struct reading *r, const struct insn *decoded, const char *text);
// Gives the entries from `first` on the rest of the line: a comment, which may start with their
// [offset], and the statement's note. `address` is one from before the instruction, or NULL.
void reading_end_line(struct reading *r, size_t first, const uint64_t *address);
