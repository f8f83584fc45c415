// The values behind a listing's operands: floats and vectors that the JIT put beside the code, the
// contents of tables, whole strings, and hash seeds. Only what can never change counts.
#pragma once

#include "listing/listing.h"
#include "program/data.h"

struct operand_site {
	struct listing *listing;
	struct program *program;
	const struct listing_row *row;
	uint8_t operand;
	const char *name; // of what the operand refers to; may be NULL
};

// Both give NULL if there is nothing to tell. `value` is an immediate, a displacement, or an
// address that is taken; `address` is one that the row reads or writes.
const struct row_constant *constant_of_number(const struct operand_site *site, uint64_t value);
const struct row_constant *constant_in_memory(const struct operand_site *site, uint64_t address);

// As program_constant(), but tells the listing's observer, and reads what lies inside the method
// from the listing's own bytes.
struct code_constant listing_ask_constant(struct listing *listing, struct program *program,
					  struct constant_query query);
// Appends the part of a table or string that starts shortly before its byte `from`.
void constant_format_from(struct code_constant constant, size_t from, struct strbuf *out);
void constant_format_float(uint64_t bits, unsigned size, struct strbuf *out);
// False for the bits of a small integer, or of a mask.
bool constant_is_normal_float(uint64_t bits, unsigned size);
// Whether a snapshot has overwritten data in the instruction, or left out the constant it reads.
bool row_has_withheld(const struct listing_row *row);
// Whether this operand's number is the filler that stands in place of data.
bool operand_is_overwritten(const struct listing_row *row, size_t index);

// The number in a mask or a shift is no address, even where it happens to be mapped.
static inline bool operation_may_take_address(enum insn_operation operation)
{
	return operation == OPERATION_MOVE || operation == OPERATION_COMPARE ||
	       operation == OPERATION_PUSH;
}
