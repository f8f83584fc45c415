// Replaces what differs between two runs of one program with names and placeholders.
#pragma once

#include "listing/listing.h"

// Gives the operand a text if it is an address. `name` is what it refers to, and may be NULL.
void operand_hide_address(struct listing *listing, struct listing_row *row, uint8_t index,
			  const char *name);
// Gives texts to the operands that are the runtime's ids, and to constants within the method. The
// rows must have their names.
void listing_hide_run_values(struct listing *listing);
// Replaces `out` with the name, any address in it blanked, as in wrapper_native_0x?.
void name_without_addresses(const char *name, struct strbuf *out);
