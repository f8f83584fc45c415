// The passes that annotate a listing's rows, in the order in which listing_build() runs them, and
// what they share. Private to this folder.
#pragma once

#include "listing/listing.h"

enum { LOWEST_ADDRESS = 0x10000 }; // Linux maps nothing below

// cases.c: sets the cases of each jump through a table, and gives the rows that they lead to an
// empty label. Other branches' targets must have theirs. Returns whether it found any.
bool listing_find_cases(struct listing *listing, struct program *program);
// references.c: sets refers_to, callee and constant.
void listing_name_references(struct listing *listing, struct program *program);
// cases.c: sets refers_to of jumps through tables.
void listing_name_cases(struct listing *listing);
// operand_names.c: sets refers_to, callee and named of the rows that access a field, or call
// through a virtual slot or a delegate in a static readonly field.
void listing_name_operands(struct listing *listing, struct program *program);
// variables.c: sets the variables of each row.
void listing_name_variables(struct listing *listing);
// diffable.c: gives texts to operands that are the runtime's ids, or constants within the method.
void listing_hide_run_values(struct listing *listing);
// explanations.c: sets each row's explanation, and the listing's convention.
void listing_explain(struct listing *listing, struct program *program);

static inline const struct calling_convention *listing_convention(const struct listing *listing)
{
	return listing->idioms && listing->idioms->convention
		       ? listing->idioms->convention
		       : arch_convention(listing->arch, listing->os);
}

// As program_reference(), but tells the listing's observer.
struct reference listing_ask(struct listing *listing, struct program *program,
			     enum reference_use use, uint64_t value);
// The rows as idioms and explanations take them. The caller frees the result.
struct code_step *listing_steps(const struct listing *listing);
// Gives the operand a text if it is an address. `name` is what it refers to, and may be NULL.
void operand_hide_address(struct listing *listing, struct listing_row *row, uint8_t index,
			  const char *name);
// Replaces `out` with the name, any address in it blanked, as in wrapper_native_0x?.
void name_without_addresses(const char *name, struct strbuf *out);
