// Finds out what each row of a listing calls or loads.
#pragma once

#include "listing/listing.h"

// Sets refers_to and callee, and for --diffable the operands' texts. Labels must be set.
void listing_name_references(struct listing *listing, struct program *program);
// Replaces `out` with the name, any address in it blanked, as in wrapper_native_0x?.
void name_without_addresses(const char *name, struct strbuf *out);
