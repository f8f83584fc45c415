// A method's machine code, decoded and annotated: what every output of code starts from.
#pragma once

#include "arch/x86/cache.h"
#include "arch/x86/print.h"
#include "base/map.h"
#include "program/program.h"

struct listing_options {
	enum x86_syntax syntax;
	// Names or placeholders stand for addresses, so that two runs give the same text.
	bool diffable;
	bool with_positions; // IL offsets
	bool with_lines;     // source lines too
	bool explained;
	bool without_texts; // for a caller that wants only what the rows refer to
};

enum { NO_ROW = -1 };

// What one operand of a row stands for.
struct row_constant {
	struct code_constant found;
	uint8_t operand;
	const char *text; // readable, and cut short if it is long; NULL if there is nothing to show
	const char *name; // that the operand has apart from its value; may be NULL
};

// Where a jump through a table goes, by the value that is switched on.
struct row_cases {
	uint64_t table; // its address, or that of the slot that points to it
	uint32_t count; // 0 if the table cannot be read
	int32_t rows[];
};

// One instruction, or a few bytes of data.
struct listing_row {
	struct x86_insn insn; // its mnemonic is invalid for data
	uint32_t offset;
	int32_t target_row; // of a branch within the method, or NO_ROW
	uint64_t samples;   // that found a thread at this instruction
	bool is_pooled;	    // it is a constant that other rows read, or the padding between such
	uint8_t id_operand; // if diffable: 1 + the operand that is an id, which differs between
			    // runs
	const char *text;
	// These may be NULL.
	const struct row_constant *constant;
	const struct row_cases *cases;
	const char *label;	       // if something in the method refers to this row
	const char *refers_to;	       // the name of what it calls or loads, or a constant's value
	struct program_method *callee; // that it calls, or jumps to outside this method
	const char *region;	       // a part with a role of its own starts here
	const char *note;	       // what the runtime has to say of it
	const char *explanation;
	const struct code_position *position;
};

// Zero is empty. One listing can be built again and again, which saves allocation.
struct listing {
	struct program_method *method;
	struct listing_options options;
	VEC(struct listing_row) rows;
	bool profiled;		// the program has samples, in this method or not
	uint64_t samples;	// the sum of the rows'
	const char *convention; // where arguments are, if it is explained
	struct strbuf code;
	struct code_positions positions;
	struct code_marks marks;
	struct arena texts;
	struct strbuf scratch;
	struct map written; // addresses that the rows store to, and 0; empty until it is needed
	struct x86_cache decoded;
	// If set, is told of every question to program_reference(), with the answer.
	void (*on_reference)(void *arg, enum reference_use use, uint64_t value,
			     struct reference found);
	// Likewise for program_constant(), with each answer that the listing depends on.
	void (*on_constant)(void *arg, struct constant_query query, struct code_constant found);
	void *on_reference_arg; // for both
};

struct error *listing_build(struct listing *listing, struct program *program,
			    struct program_method *method, const struct listing_options *options);
void listing_deinit(struct listing *listing);
// The row that starts at `offset`, or NO_ROW.
int32_t listing_row_at(const struct listing *listing, uint64_t offset);
// The rows as idioms and explanations take them. The caller frees the result.
struct code_step *listing_steps(const struct listing *listing);
// Those of the method's runtime, or NULL.
const struct runtime_idioms *listing_idioms(const struct listing *listing);
// Whether the row only aligns what follows.
bool listing_row_is_padding(const struct listing_row *row);
