// A listing is a method's machine code, cut into rows and annotated. Every output of code starts
// from one: text, JSON, diffs, flow graphs and the report. It knows the CPU only through `isa`.
//
//	struct listing listing = {0};
//	TRY(listing_build(&listing, program, method, &options));
//	vec_each (row, &listing.rows)
//		use(row->text, row->refers_to);
//	listing_deinit(&listing);
//
// The listing owns its rows and their texts until it is built again or deinitialised. Names and
// callees are the program's, which must outlive that use.
#pragma once

#include "arch/idioms.h"
#include "base/map.h"
#include "program/types.h"

struct listing_options {
	const char *syntax; // the name of one of the CPU's; NULL for its default
	// Names or placeholders stand for addresses, so that two runs give the same text.
	bool diffable;
	bool with_positions; // IL offsets
	bool with_lines;     // source lines too
	bool with_inlinees;  // inlined calls, where they are recorded
	bool explained;
	bool with_variables;
	unsigned more_parts; // of enum info_part, for the caller to find in `info`
	bool without_texts;  // for a caller that wants only what the rows refer to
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
	struct insn insn; // its mnemonic is 0 for data
	uint32_t offset;
	int32_t target_row; // of a branch within the method, or NO_ROW
	uint64_t samples;   // that found a thread at this instruction
	uint64_t address;   // that it reads or calls, where only the runtime knows that; or 0
	bool uses_slot;	    // and it is that of a MARK_SLOT
	bool is_pooled;	    // it is a constant that other rows read, or the padding between such
	// If diffable: 1 + the index of an operand that is an id, which differs between runs; or 0.
	uint8_t id_operand;
	uint8_t variable_count;
	bool variables_name_field; // one of them says all that `refers_to` does
	const char *text;
	// These may be NULL.
	const struct row_constant *constant;
	const struct row_cases *cases;
	const struct operand_name *named; // if `refers_to` follows from types (program/types.h)
	const char *label;		  // if something in the method refers to this row
	const char *refers_to;	       // the name of what it calls or loads, or a constant's value
	struct program_method *callee; // that it calls, or jumps to outside this method
	const char *region;	       // a part with a role of its own starts here
	const char *note;	       // what the runtime has to say of it
	const char *explanation;
	const char *const *variables; // the names of those that it reads or writes
	const struct code_position *position;
};

// Zero is empty. One listing can be built again and again, which saves allocation.
struct listing {
	struct program_method *method;
	struct listing_options options;
	const struct arch *arch;
	const struct isa *isa; // the arch's
	const char *os;
	const struct syntax *syntax;
	const struct runtime_idioms *idioms; // those of the method's runtime, or NULL
	VEC(struct listing_row) rows;
	bool profiled;		// the program has samples, in this method or not
	uint64_t samples;	// the sum of the rows'
	const char *convention; // where arguments are, if it is explained
	struct strbuf code;
	struct method_info info; // its marks are in order
	struct arena texts;
	struct strbuf scratch;
	struct operand_names names;
	struct map written; // addresses that the rows store to, and 0; empty until it is needed
	void *decode_cache; // for isa->decode()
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

// Whether the row only aligns what follows.
static inline bool listing_row_is_padding(const struct listing_row *row)
{
	return row->insn.operation == OPERATION_NOP;
}
